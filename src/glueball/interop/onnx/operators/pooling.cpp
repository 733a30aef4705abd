#include "glueball/ops/pooling.h"

#include <numeric>

#include "glueball/hybrid/region.h"
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/interop/onnx/operators/window.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::onnx {
namespace {

/// The attributes of the poolings by windows.
struct Pooling : Window {
  // With `auto_pad`, ONNX gives the same sizes whichever way they are rounded.
  explicit Pooling(Op& op) : Window(op), rounds_up(op.flag("ceil_mode", false) && !is_automatic()) {
    op.check(!kernel().empty(), "kernel_shape", "given");
    op.settings = settings();
  }

  PoolOptions options(const Placement& windows, bool counts_padding = true) const {
    return {.size = windows.kernel,
            .stride = windows.strides,
            .padding = windows.pads,
            .dilation = windows.dilations,
            .ceil_mode = rounds_up,
            .count_include_pad = counts_padding};
  }

  bool rounds_up;
};

void average_pool_row(Op& op) {
  const Pooling pooling(op);
  const bool counts_padding = op.flag("count_include_pad", false);
  // ONNX's own test counts the overhang of such windows, and ONNX Runtime does not.
  const Dims dilations = op.integers("dilations", {});
  if (counts_padding && pooling.rounds_up && dilations != Dims(dilations.size(), 1)) {
    op.refuse_because("the operator 'AveragePool' with dilations, ceil_mode and count_include_pad");
  }
  op.run = [=](const Call& x) {
    return average_pool(x[0],
                        pooling.options(pooling.over(x[0], pooling.kernel()), counts_padding));
  };
}

/// The taps on one axis of `size`. One in the padding is moved to the window's nearest real tap,
/// which changes neither a maximum nor where it is first found.
Tensor real_taps(const Placement& windows, int i, Size count, Size size) {
  const hybrid::ForceEager eager;
  const Tensor taps = windows.taps(i, count);
  const std::int64_t step = windows.dilations[i];
  const Size last = size - 1;
  return clip(clip(taps, taps % step, last - (last - taps) % step), 0, last);
}

/// `x` with the taps of each window on a last axis, for a result shaped like `pooled`.
Tensor unfold(Tensor x, const Placement& windows, const Tensor& pooled) {
  const int rank = windows.rank();
  for (int i = rank; i-- > 0;) {
    x = take(x, real_taps(windows, i, pooled.size(2 + i), x.size(2 + i)), 2 + i);
  }
  Dims order = {0, 1};
  for (int i = 0; i < 2 * rank; ++i) {
    order.push_back(2 + i % rank * 2 + i / rank);
  }
  return flatten(permute_dims(x, order), 2 + rank);
}

/// The position of each maximum in the whole of `x`.
Tensor maximum_positions(const Tensor& x, const Placement& windows, const Tensor& pooled,
                         bool by_columns) {
  const Size area = size_between(x, 2, x.rank());
  const Shape shape = x.shape();
  Shape spatial(shape.begin() + 2, shape.end());
  if (by_columns) {
    std::reverse(spatial.begin(), spatial.end());
  }
  const Tensor numbers = reshape(arange(area), spatial);
  const Tensor plane = (by_columns ? transpose(numbers) : numbers)[{newaxis, newaxis}];
  const Tensor best = argmax(unfold(detach(x), windows, pooled), -1, {.keepdims = true});
  const Tensor starts = reshape(arange(shape[0] * shape[1]) * area, {shape[0], shape[1]});
  return squeeze(take_along_axis(unfold(plane, windows, pooled), best), {-1}) +
         with_trailing_axes(starts, windows.rank());
}

void max_pool_row(Op& op) {
  const Pooling pooling(op);
  const bool by_columns = op.flag("storage_order", false);
  op.outputs = 2;
  op.run = [=, wants_positions = op.wants(1)](const Call& x) -> Outputs {
    const Placement windows = pooling.over(x[0], pooling.kernel());
    // The integers that ONNX allows have 8 bits.
    const Tensor data = size_of(x[0].dtype()) == 1 ? widen(x[0]) : x[0];
    const Tensor y = in_dtype(max_pool(data, pooling.options(windows)), x[0].dtype());
    if (!wants_positions) {
      return y;
    }
    return {y, maximum_positions(x[0], windows, y, by_columns)};
  };
}

/// The sum of each window. An average never counts an overhang, so that becomes real zeros.
Tensor window_sums(const Tensor& x, const Pooling& pooling) {
  const Placement windows = pooling.over(x, pooling.kernel());
  const int rank = windows.rank();
  const double taps = std::accumulate(windows.kernel.begin(), windows.kernel.end(), 1.0,
                                      [](double a, auto b) { return a * static_cast<double>(b); });
  if (!pooling.rounds_up) {
    return average_pool(x, pooling.options(windows)) * taps;
  }
  std::vector<PadWidth> widths(2);
  std::vector<Index> kept(2, Slice());
  for (int i = 0; i < rank; ++i) {
    const std::int64_t stride = windows.strides[i];
    widths.push_back({windows.pads[i], windows.pads[rank + i] + stride - 1});
    kept.emplace_back(Slice(0, (x.size(2 + i) + windows.pads[i] + stride - 1) / stride));
  }
  const PoolOptions whole = {
      .size = windows.kernel, .stride = windows.strides, .dilation = windows.dilations};
  return subscript(average_pool(pad(x, widths), whole), kept) * taps;
}

void lp_pool_row(Op& op) {
  const Pooling pooling(op);
  op.run = [=, p = read_count(op, "p", 1, 2)](const Call& x) {
    return narrow(root_of(window_sums(magnitude_power(widen(x[0]), p), pooling), p), x[0].dtype());
  };
}

/// Our poolings take 1 to 3 spatial axes.
bool fits_pooling(const Tensor& x) { return x.rank() >= 3 && x.rank() <= 5; }

Tensor global_average(const Tensor& x) {
  return fits_pooling(x) ? adaptive_average_pool(x, {1})
                         : mean(x, axis_range(2, x.rank()), {.keepdims = true});
}

Tensor global_maximum(const Tensor& x) {
  return fits_pooling(x) ? adaptive_max_pool(x, {1})
                         : max(x, axis_range(2, x.rank()), {.keepdims = true});
}

void global_lp_pool_row(Op& op) {
  op.run = [p = read_count(op, "p", 1, 2)](const Call& x) {
    const Tensor terms = magnitude_power(widen(x[0]), p);
    return narrow(root_of(sum(terms, axis_range(2, terms.rank()), {.keepdims = true}), p),
                  x[0].dtype());
  };
}

void max_unpool_row(Op& op) {
  op.takes(2, 3);
  op.run = [pooling = Pooling(op)](const Call& x) {
    const Placement windows = pooling.over(x[0], pooling.kernel());
    Shape shape = x[0].shape();
    for (int i = 0; i < windows.rank(); ++i) {
      shape[2 + i] = (shape[2 + i] - 1) * windows.strides[i] + windows.kernel[i] - windows.pads[i] -
                     windows.pads[windows.rank() + i];
    }
    if (x.has(2)) {
      shape = x.sizes(2);
      expect_length("output_shape", shape.size(), x[0].rank());
    }
    Tensor flat = flatten(zeros(shape, x[0].dtype()));
    return reshape(assign(flat, in_dtype(x[1], DType::int64), x[0]), shape);
  };
}

}  // namespace

Rows pooling_rows() {
  return {
      {"AveragePool", 1, average_pool_row},
      {"GlobalAveragePool", 1, unary<global_average>},
      {"GlobalLpPool", 2, global_lp_pool_row},
      {"GlobalMaxPool", 1, unary<global_maximum>},
      {"LpPool", 2, lp_pool_row},
      {"MaxPool", 1, max_pool_row},
      {"MaxUnpool", 9, max_unpool_row},
  };
}

}  // namespace glueball::onnx
