
#include "glueball/hybrid/region.h"
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/interop/onnx/operators/window.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/warping.h"

namespace glueball::onnx {
namespace {

void conv_row(Op& op) {
  op.takes(2, 3);
  const Window window(op);
  const std::int64_t groups = read_count(op, "group", 1, 1);
  op.settings = window.settings();
  op.run = [=](const Call& x) {
    const Placement windows = window.over(x[0], window.kernel_of(x[1]));
    return plus_channel_bias(convolution(x[0], x[1], windows.in_groups(groups)), x[2]);
  };
}

class TransposedConvolution {
 public:
  explicit TransposedConvolution(Op& op)
      : window_(op),
        groups_(read_count(op, "group", 1, 1)),
        extra_(read_counts(op, "output_padding", 0)),
        target_(read_counts(op, "output_shape", 1)) {
    op.takes(2, 3);
    op.settings = window_.settings();
  }

  Tensor operator()(const Call& x) const {
    Placement windows = window_.stated(window_.kernel_of(x[1]));
    const int rank = windows.rank();
    expect_rank("X", x[0], rank + 2);
    Dims extra = extra_.empty() ? Dims(rank, 0) : extra_;
    expect_length("output_padding", extra.size(), rank);
    std::vector<PadWidth> border(rank + 2);
    bool has_border = false;
    for (int i = 0; i < rank; ++i) {
      std::int64_t& after = windows.pads[rank + i];
      if (!target_.empty() || window_.keeps_size()) {
        const std::int64_t total = excess(x[0], windows, i) + extra[i];
        windows.pads[i] = window_.share_before(std::max<std::int64_t>(total, 0));
        after = total - windows.pads[i];
      }
      // Our operator adds less than a stride at the end, and beyond that are only zeros.
      if (after < 0 || extra[i] >= windows.strides[i]) {
        const std::int64_t growth = extra[i] - after;
        after = std::max<std::int64_t>(-growth, 0);
        extra[i] = std::clamp<std::int64_t>(growth, 0, windows.strides[i] - 1);
        border[i + 2].after = growth + after - extra[i];
        has_border = has_border || border[i + 2].after > 0;
      }
    }
    const Tensor y = convolution_transpose(x[0], x[1], windows.in_groups(groups_), extra);
    return plus_channel_bias(has_border ? pad(y, border) : y, x[2]);
  }

 private:
  /// By how much the whole result is longer on axis `i` than is asked for.
  std::int64_t excess(const Tensor& x, const Placement& windows, int i) const {
    if (target_.empty()) {
      return windows.reach(i) - windows.strides[i];
    }
    // Some exporters include the batch and the channels.
    const std::size_t skipped = std::ssize(target_) == x.rank() ? 2 : 0;
    expect_length("output_shape", target_.size() - skipped, windows.rank());
    return (x.size(i + 2) - 1) * windows.strides[i] + windows.reach(i) - target_[skipped + i];
  }

  Window window_;
  std::int64_t groups_;
  Dims extra_;
  Dims target_;
};

void deform_conv_row(Op& op) {
  op.takes(3, 5);
  const Window window(op);
  const std::int64_t groups = read_count(op, "group", 1, 1);
  const std::int64_t offset_groups = read_count(op, "offset_group", 1, 1);
  op.settings = window.settings();
  op.run = [=](const Call& x) {
    const Placement windows = window.over(x[0], window.kernel_of(x[1]));
    expect_rank("offset", x[2], x[0].rank());
    if (x[2].size(1) != Size(offset_groups) * product(windows.kernel) * windows.rank()) {
      fail("its offsets {} do not fit the kernel {} and an offset_group of {}", x[2].shape(),
           windows.kernel, offset_groups);
    }
    return plus_channel_bias(
        deformable_convolution(x[0], x[1], x[2], x[4], windows.in_groups(groups)), x[3]);
  };
}

void causal_conv_row(Op& op) {
  op.takes(2, 4);
  op.outputs = 2;
  const std::int64_t dilation = read_count(op, "dilation", 1, 1);
  const bool activates = op.choice("activation", {"none", "silu", "swish"}) != "none";
  op.run = [=](const Call& x) -> Outputs {
    expect_rank("input", x[0], 3);
    expect_rank("weight", x[1], 3);
    const Shape state = {x[0].size(0), x[0].size(1), (x[1].size(2) - 1) * dilation};
    if (x.has(3) && x[3].shape() != state) {
      fail("its past_state has the shape {}, but must have {}", x[3].shape(), state);
    }
    const Tensor history = concat({x.has(3) ? x[3] : zeros(state, x[0].dtype()), x[0]}, 2);
    // One more place of padding lets a window fit even if the input has no steps.
    const ConvolutionOptions options = {
        .padding = {0, 1}, .dilation = {dilation}, .groups = x[1].size(0)};
    const Tensor sums = convolution(widen(history), widen(x[1]), options);
    const Tensor y = plus_channel_bias(sums[{ellipsis, Slice(0, -1)}], x[2]);
    return {narrow(activates ? silu(y) : y, x[0].dtype()),
            history[{ellipsis, Slice(x[0].size(2), {})}]};
  };
}

/// Adds each tap of each window to its place in the image, one axis at a time.
void col2im_row(Op& op) {
  op.takes(3);
  op.run = [window = Window(op)](const Call& x) {
    expect_rank("input", x[0], 3);
    const Shape image = x.sizes(1);
    const Placement windows = window.stated(x.integers(2));
    const int rank = windows.rank();
    expect_length("image_shape", image.size(), rank);
    const auto padded = [&](int i) { return image[i] + windows.pads[i] + windows.pads[rank + i]; };
    Shape split = {x[0].size(0), -1};
    split.append(windows.kernel.begin(), windows.kernel.end());
    Dims order = {0, 1};
    Size count = 1;
    for (int i = 0; i < rank; ++i) {
      split.push_back(max_size((padded(i) - windows.reach(i)) / windows.strides[i] + 1, 0));
      count = count * split.back();
      order.push_back(2 + rank + i);
      order.push_back(2 + i);
    }
    if (count != x[0].size(2)) {
      fail("an image of {} has {} blocks, but its input has the shape {}", image, count,
           x[0].shape());
    }
    Tensor result = permute_dims(reshape(x[0], split), order);
    for (int i = 0; i < rank; ++i) {
      Shape merged = result.shape();
      merged.erase(merged.begin() + 2 + i);
      merged[2 + i] = padded(i);
      const Tensor places = [&] {
        const hybrid::ForceEager eager;
        return windows.taps(i, split[2 + rank + i]) + windows.pads[i];
      }();
      result = on_axis(index_add(zeros(merged, result.dtype()), places, result, 2 + i), 2 + i,
                       Slice(windows.pads[i], image[i] + windows.pads[i]));
    }
    return result;
  };
}

}  // namespace

Rows convolution_rows() {
  return {
      {"CausalConvWithState", 27, causal_conv_row},
      {"Col2Im", 18, col2im_row},
      {"Conv", 1, conv_row},
      {"ConvTranspose", 1, [](Op& op) { op.run = TransposedConvolution(op); }},
      {"DeformConv", 19, deform_conv_row},
  };
}

}  // namespace glueball::onnx
