#include "glueball/ops/resampling.h"

#include <cmath>
#include <optional>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/landmarks.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

// Positions are computed by operators from `Size`s, so that none becomes a plain number in a trace.
// They are computed eagerly, because `take` would cut the open graph to read pending ones.

namespace glueball {
namespace {

constexpr int first_spatial_axis = 2;

// Keeps the products of sizes far from overflow.
constexpr std::int64_t largest_size = std::int64_t{1} << 30;

// Raises unless `x` has spatial axes, none of them empty, and `count` values can be shared out.
void check_axes(std::string_view who, const Tensor& x, std::string_view option, std::size_t count) {
  const Dims& dims = engine::layout_of(x).dims;
  if (x.rank() <= first_spatial_axis ||
      std::count(dims.begin() + first_spatial_axis, dims.end(), 0) > 0) {
    fail("{}: takes (batch, channels) and spatial axes that are not empty, not the shape {}", who,
         dims);
  }
  if (count != 1 && count != dims.size() - first_spatial_axis) {
    fail("{}: the {} needs one value, or one for each spatial axis of {}, but has {}", who, option,
         dims, count);
  }
}

void check_sizes(std::string_view who, const Tensor& x, std::string_view option,
                 const Shape& sizes) {
  check_axes(who, x, option, sizes.size());
  for (const Size size : sizes) {
    if (size < 1 || size.untraced() > largest_size) {
      fail("{}: the {} {} must be from 1 to {}", who, option, sizes, largest_size);
    }
  }
}

auto on_axis(const auto& values, int axis) {
  return values[values.size() == 1 ? 0 : axis - first_spatial_axis];
}

/// The change of one axis.
struct Resize {
  Size from;
  Size to;
  /// Given only if it is no whole number, for then `to / from` is not quite the same.
  std::optional<double> scale;

  /// Each of `places` in the output, in units of the input's elements.
  Tensor to_input(const Tensor& places) const {
    return scale ? places / *scale : places * from / to;
  }
  Tensor places() const { return astype(arange(to), DType::float64); }
};

Resize resize_of(const Tensor& x, int axis, const InterpolateOptions& options) {
  const Size from = x.size(axis);
  if (options.scale_factor.empty()) {
    return {.from = from, .to = on_axis(options.size, axis)};
  }
  const double scale = on_axis(options.scale_factor, axis);
  const double to = std::floor(scale * static_cast<double>(engine::layout_of(x).dims[axis]));
  if (!(to >= 1 && to <= largest_size)) {
    fail("interpolate: the scale_factor {} gives axis {} of {} the size {}, not one from 1 to {}",
         scale, axis, engine::layout_of(x).dims, to, largest_size);
  }
  if (scale == std::floor(scale)) {
    return {.from = from, .to = from * static_cast<std::int64_t>(scale)};
  }
  const hybrid::ForceEager eager;
  const Size scaled = as_size(astype(full({}, from, DType::float64) * scale, DType::int64));
  // As in PyTorch, the linear mode does not blur an axis whose size stays.
  const bool stays = options.mode == Interpolation::linear && scaled == from;
  return {.from = from, .to = scaled, .scale = stays ? 1 : scale};
}

Tensor nearest_positions(const Resize& resize) {
  const hybrid::ForceEager eager;
  return minimum(astype(resize.to_input(resize.places()), DType::int64), resize.from - 1);
}

/// The two elements that each output lies between, and how far it is from the lower.
struct Neighbours {
  Tensor lower;
  Tensor upper;
  Tensor fraction;
};

Neighbours neighbours_of(const Resize& resize, bool align_corners) {
  const hybrid::ForceEager eager;
  const Tensor places = resize.places();
  const Tensor source = align_corners
                            ? places * (resize.from - 1) / maximum(full({}, resize.to - 1), 1)
                            : maximum(resize.to_input(places + 0.5) - 0.5, 0);
  const Tensor lower = minimum(astype(source, DType::int64), resize.from - 1);
  return {.lower = lower, .upper = minimum(lower + 1, resize.from - 1), .fraction = source - lower};
}

Tensor resize_axis(const Tensor& x, int axis, const Resize& resize,
                   const InterpolateOptions& options) {
  if (options.mode == Interpolation::nearest) {
    return take(x, nearest_positions(resize), axis);
  }
  const Neighbours around = neighbours_of(resize, options.align_corners);
  const Tensor share = with_trailing_axes(astype(around.fraction, x.dtype()), x.rank() - 1 - axis);
  const Tensor lower = take(x, around.lower, axis);
  const Tensor upper = take(x, around.upper, axis);
  const Tensor kept = lower * (1 - share);
  return kept + upper * share;
}

/// The landmark of `interpolate`. It gives input 0, which is input 1 at another resolution.
struct Interpolated {
  static constexpr auto name = "interpolated";
  static constexpr int inputs = 2;
  bool linear = false;
  bool align_corners = false;
  /// One of these two has a value for each spatial axis.
  Shape sizes;
  Dims factors;
  void fields(auto& field) {
    field("linear", linear);
    field("align_corners", align_corners);
    field("sizes", sizes);
    field("factors", factors);
  }
  static void infer(Call& call) { call.view(call.input(0).dims, call.input(0).strides); }
  static Tensor gradient(const Backward& b, int i) { return i == 0 ? b.grad() : Tensor(); }
};

// A fractional factor gets none, as formats differ in how they round with it.
Tensor with_landmark(const Tensor& result, const Tensor& x, const InterpolateOptions& options) {
  Interpolated mark{options.mode == Interpolation::linear, options.align_corners};
  for (int axis = first_spatial_axis; axis < x.rank(); ++axis) {
    if (options.scale_factor.empty()) {
      mark.sizes.push_back(on_axis(options.size, axis));
    } else if (const double scale = on_axis(options.scale_factor, axis);
               scale == std::floor(scale)) {
      mark.factors.push_back(static_cast<std::int64_t>(scale));
    } else {
      return result;
    }
  }
  return engine::apply(std::move(mark), result, x);
}

}  // namespace

Tensor interpolate(const Tensor& x, const InterpolateOptions& options) {
  if (options.size.empty() == options.scale_factor.empty()) {
    fail("interpolate: give either a size or a scale_factor");
  }
  if (options.size.empty()) {
    check_axes("interpolate", x, "scale_factor", options.scale_factor.size());
  } else {
    check_sizes("interpolate", x, "size", options.size);
  }
  const bool linear = options.mode == Interpolation::linear;
  if (linear && !is_floating(x.dtype())) {
    fail<TypeError>("interpolate: the linear mode is not defined for {}; cast with astype",
                    x.dtype());
  }
  if (!linear && options.align_corners) {
    fail("interpolate: align_corners is only for the linear mode");
  }
  std::vector<Resize> resizes;
  Dims resized = engine::layout_of(x).dims;
  for (int axis = first_spatial_axis; axis < x.rank(); ++axis) {
    resized[axis] = resizes.emplace_back(resize_of(x, axis, options)).to.untraced();
  }
  // Otherwise one axis could take gigabytes before the next was refused.
  check_shape("interpolate", resized);
  // With the channels last, as a convolution leaves them in memory, each gather moves whole rows.
  // The shortest rows go first, while the tensor is smallest.
  Tensor result = moveaxis(linear ? widen(x) : x, {1}, {-1});
  for (int axis = x.rank(); axis-- > first_spatial_axis;) {
    result = resize_axis(result, axis - 1, resizes[axis - first_spatial_axis], options);
  }
  result = moveaxis(linear ? narrow(result, x.dtype()) : result, {-1}, {1});
  return leaves_landmarks ? with_landmark(result, x, options) : result;
}

Tensor pixel_shuffle(const Tensor& x, const Dims& factor) {
  check_sizes("pixel_shuffle", x, "factor", factor);
  const int spatial_rank = x.rank() - first_spatial_axis;
  const Dims block = factor.size() == 1 ? Dims(spatial_rank, factor[0]) : factor;
  check_shape("pixel_shuffle", block);
  if (const std::int64_t channels = engine::layout_of(x).dims[1]; channels % product(block) != 0) {
    fail("pixel_shuffle: {} channels do not divide into blocks of {}", channels, block);
  }
  const Size channels = x.size(1) / product(block);
  Shape split = {x.size(0), channels};
  split.append(block.begin(), block.end());
  Shape merged = {x.size(0)};
  Dims order = {0};
  for (int axis = first_spatial_axis; axis < x.rank(); ++axis) {
    split.push_back(x.size(axis));
    merged.push_back(x.size(axis) * on_axis(block, axis));
    order.push_back(spatial_rank + axis);
    order.push_back(axis);
  }
  merged.push_back(channels);
  order.push_back(1);
  return moveaxis(reshape(permute_dims(reshape(x, split), order), merged), {-1}, {1});
}

}  // namespace glueball
