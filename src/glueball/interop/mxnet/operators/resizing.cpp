#include <cmath>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/pooling.h"
#include "glueball/ops/resampling.h"

namespace glueball::mxnet {
namespace {

constexpr auto resize = "BilinearResize2D";

void crop(Op& op) {
  const int count = op.variadic();
  op.check(count <= 2, "num_args", "1 or 2");
  const Dims offset = read_pair(op, "offset", 0, 0);
  const Dims stated = read_pair(op, "h_w", count == 1 ? 1 : 0, 0);
  const bool centred = op.flag("center_crop", false);
  op.run = [=](const Call& x) {
    expect_images("Crop", x[0]);
    expect_images("Crop", x[count - 1]);
    const auto window = [&](int axis) {
      const Size whole = x[0].size(2 + axis);
      const Size size = count == 2 ? x[1].size(2 + axis) : Size(stated[axis]);
      const Size start = centred ? (whole - size) / 2 : Size(offset[axis]);
      if (start < 0 || start + size > whole) {
        fail("Crop: {} places from {} on do not fit axis {} of {}", size, max_size(start, 0),
             2 + axis, x[0].shape());
      }
      return Slice(start, start + size);
    };
    return x[0][{ellipsis, window(0), window(1)}];
  };
}

void repeat_pixels(Op& op, std::int64_t scale) {
  op.variadic();
  const bool adds = op.choice("multi_input_mode", {"concat", "sum"}) == "sum";
  op.run = [=](const Call& x) {
    expect_images("UpSampling", x[0]);
    const Shape size = {x[0].size(2) * scale, x[0].size(3) * scale};
    Tensors enlarged;
    for (const Tensor& part : x.all()) {
      expect_images("UpSampling", part);
      enlarged.push_back(interpolate(part, {.size = size}));
      if (size[0] % part.size(2) != 0 || size[1] % part.size(3) != 0 ||
          (adds && part.size(1) != x[0].size(1))) {
        fail("UpSampling: the input {} does not go with the first, {}, at a scale of {}",
             part.shape(), x[0].shape(), scale);
      }
    }
    if (adds || enlarged.size() == 1) {
      return std::accumulate(enlarged.begin() + 1, enlarged.end(), enlarged[0], glueball::add);
    }
    return concat(enlarged, 1);
  };
}

// Despite its name, this is a deconvolution of each channel, whose weight may have been trained.
void spread_pixels(Op& op, std::int64_t scale) {
  op.ignore({"num_args", "multi_input_mode"});
  op.inputs = {"data", {"weight", {.init = init::Bilinear()}}};
  op.shapes = [=](ShapeInference& shapes) {
    const std::optional<Dims> data = shapes.get(operand(0));
    const std::int64_t taps = 2 * scale - scale % 2;
    shapes.require(operand(1),
                   {data && data->size() == 4 ? (*data)[1] : unknown_size, 1, taps, taps});
  };
  op.run = [=](const Call& x) {
    expect_images("UpSampling", x[0]);
    return convolution_transpose(
        x[0], x[1], {.stride = {scale}, .padding = {scale / 2}, .groups = x[1].size(0)});
  };
}

void upsampling(Op& op) {
  const std::int64_t scale = read_small(op, "scale", 1);
  const std::string_view kind = op.required_choice("sample_type", {"nearest", "bilinear"});
  // It can only repeat the number of channels.
  op.ignore({"num_filter"});
  op.settings = fmt::format("{}, x{}", kind, scale);
  kind == "nearest" ? repeat_pixels(op, scale) : spread_pixels(op, scale);
}

// MXNet truncates a float32 product. Only a scale of few binary digits makes that exact, and so
// arithmetic on sizes. With any other, a trace holds the size fixed.
Size scaled(Size size, float scale) {
  constexpr int denominator = 64;
  if (const float numerator = scale * denominator; numerator == std::floor(numerator)) {
    return size * static_cast<std::int64_t>(numerator) / denominator;
  }
  return static_cast<std::int64_t>(static_cast<float>(std::int64_t{size}) * scale);
}

/// What `BilinearResize2D` does to the size of one axis, in any mode but "like".
struct SizeRule {
  std::string_view mode;
  std::int64_t stated;
  std::optional<float> scale;

  Size operator()(Size size) const {
    if (mode == "size") {
      return scale ? scaled(size, *scale) : Size(stated);
    }
    const Size odd = size % 2;
    if (mode == "odd_scale") {
      return scaled(size - odd, *scale) + odd;
    }
    const Size step = mode.starts_with("to_even") ? odd : 1 - odd;
    return mode.ends_with("up") ? size + step : size - step;
  }
};

SizeRule read_rule(Op& op, std::string_view mode, const std::string& axis) {
  const std::string key = "scale_" + axis;
  SizeRule rule = {.mode = mode, .stated = read_small(op, axis, 1, 1)};
  op.ignore({key});
  // The height's scale decides for both axes.
  if (mode == "odd_scale" || (mode == "size" && op.has("scale_height"))) {
    rule.scale = static_cast<float>(op.real(key));
    op.check(*rule.scale > 0 && *rule.scale <= INT16_MAX, key, "a positive scale");
  }
  return rule;
}

void bilinear_resize(Op& op) {
  const std::string_view mode = op.choice("mode", {"size", "odd_scale", "like", "to_even_down",
                                                   "to_even_up", "to_odd_down", "to_odd_up"});
  const SizeRule height = read_rule(op, mode, "height");
  const SizeRule width = read_rule(op, mode, "width");
  const bool align_corners = op.flag("align_corners", true);
  const bool like = mode == "like";
  if (like) {
    op.inputs = {"data", "like"};
  }
  op.run = [=](const Call& x) {
    expect_images(resize, x[0]);
    expect_images(resize, x[like ? 1 : 0]);
    const Shape size =
        like ? Shape{x[1].size(2), x[1].size(3)} : Shape{height(x[0].size(2)), width(x[0].size(3))};
    // A lone output is the first element, and not the middle one, even without aligned corners.
    const auto read = [&](int axis) {
      return Slice(0, 1 + x[0].size(2 + axis) * min_size(size[axis] - 1, 1));
    };
    return interpolate(
        align_corners ? x[0] : x[0][{ellipsis, read(0), read(1)}],
        {.size = size, .mode = Interpolation::linear, .align_corners = align_corners});
  };
}

void adaptive_average(Op& op) {
  const Dims size = op.has("output_size") ? read_pair(op, "output_size", 1, 1) : Dims{1, 1};
  op.ignore({"output_size"});
  op.run = [=](const Call& x) {
    expect_images("AdaptiveAvgPooling2D", x[0]);
    return adaptive_average_pool(x[0], size);
  };
}

}  // namespace

Rows resizing_rows() {
  return {{"Crop", crop},
          {"UpSampling", upsampling},
          {"_contrib_BilinearResize2D", bilinear_resize},
          {"_contrib_AdaptiveAvgPooling2D", adaptive_average}};
}

}  // namespace glueball::mxnet
