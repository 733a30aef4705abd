#include "glueball/ops/warping.h"

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/ops/deformed_taps.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball {
namespace {

using engine::layout_of;

constexpr auto deformable = "deformable_convolution";

// No product of an option and a size can overflow below this.
constexpr std::int64_t largest_option = 1 << 14;

void check_image(std::string_view who, const Tensor& x, const Tensor& places) {
  const Shape dims = x.shape();
  if (dims.size() < 3 || dims.size() > 5 || std::count(dims.begin() + 2, dims.end(), 0) > 0) {
    fail("{}: takes (batch, channels) and 1 to 3 spatial axes that are not empty, not the shape {}",
         who, dims);
  }
  if (!is_floating(x.dtype()) || !is_floating(places.dtype())) {
    fail<TypeError>("{}: takes floats, not {} and {}; cast them with astype", who, x.dtype(),
                    places.dtype());
  }
}

/// One of the pixels around each point.
struct Corner {
  /// Its position among all of the pixels of the batch.
  Tensor row;
  Tensor is_inside;
  Tensor weight;
};

// The corner that goes on from `corner` to `pixel` on the next axis.
Corner extend(const Corner& corner, const Tensor& pixel, const Tensor& weight, Size size) {
  const Tensor index = clip(astype(pixel, DType::int64), 0, size - 1);
  return {.row = corner.row * size + index,
          .is_inside = corner.is_inside & (pixel >= 0) & (pixel < size),
          .weight = corner.weight * weight};
}

// Reads `x`, (images..., spatial..., channels), at `pixels`, each of (images..., places...), with
// zeros outside it. The result is (images..., places..., channels).
Tensor read_at(const Tensor& x, const Tensors& pixels, Interpolation mode) {
  const int image_axes = x.rank() - 1 - static_cast<int>(pixels.size());
  const Shape shape = x.shape();
  const Shape images(shape.begin(), shape.begin() + image_axes);
  const Tensor numbers = reshape(arange(image_axes == 1 ? shape[0] : shape[0] * shape[1]), images);
  const Tensor one = ones({}, pixels[0].dtype());
  std::vector<Corner> corners = {{.row = with_trailing_axes(numbers, pixels[0].rank() - image_axes),
                                  .is_inside = ones({}, DType::boolean),
                                  .weight = one}};
  for (std::size_t axis = 0; axis < pixels.size(); ++axis) {
    const Size size = shape[image_axes + axis];
    const bool linear = mode == Interpolation::linear;
    const Tensor pixel = linear ? floor(detach(pixels[axis])) : round(detach(pixels[axis]));
    const Tensor share = pixels[axis] - pixel;
    std::vector<Corner> longer;
    for (const Corner& corner : corners) {
      longer.push_back(extend(corner, pixel, linear ? 1 - share : one, size));
      if (linear) {
        longer.push_back(extend(corner, pixel + 1, share, size));
      }
    }
    corners = std::move(longer);
  }
  const Tensor rows = flatten(x, 0, -2);
  Tensor result;
  for (const Corner& corner : corners) {
    const Tensor found = take(rows, corner.row);
    const Tensor value = where(expand_dims(corner.is_inside, -1), found, 0);
    const Tensor term = value * expand_dims(astype(corner.weight, x.dtype()), -1);
    result = result.defined() ? result + term : term;
  }
  return result;
}

// The pixel, on an axis of `size`, that each coordinate from -1 to 1 stands for.
Tensor pixel_of(Tensor coordinate, Size size, const GridSampleOptions& options) {
  if (options.padding == GridPadding::reflection) {
    coordinate = 1 - abs((coordinate + 1) % 4 - 2);
  }
  const Tensor pixel =
      options.align_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  return options.padding == GridPadding::zeros ? pixel : clip(pixel, 0, size - 1);
}

// The value for `axis` from a list that has one for each of `rank` axes, one for all, or none.
std::int64_t option_on(int axis, int rank, std::string_view option, const Dims& given,
                       std::int64_t least) {
  if (given.size() > 1 && std::ssize(given) != rank) {
    fail("{}: the {} {} does not suit the number of spatial axes", deformable, option, given);
  }
  const std::int64_t value = given.empty() ? least : given[given.size() == 1 ? 0 : axis];
  if (value < least || value > largest_option) {
    fail("{}: the {} {} must be from {} to {}", deformable, option, given, least, largest_option);
  }
  return value;
}

// Returns the number of taps.
std::int64_t check_deformable(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                              std::int64_t groups) {
  check_image(deformable, x, offsets);
  const Shape in = x.shape();
  const Dims kernel = weight.shape().dims();
  const Shape moves = offsets.shape();
  if (weight.dtype() != x.dtype()) {
    fail<TypeError>("{}: the input is {} but the weight is {}; cast one with astype", deformable,
                    x.dtype(), weight.dtype());
  }
  if (kernel.size() != in.size() || product(kernel) == 0 || groups < 1 || in[1] % groups != 0 ||
      kernel[0] % groups != 0 || kernel[1] != in[1] / groups) {
    fail("{}: the weight {} does not suit the input {} in {} groups", deformable, kernel, in,
         groups);
  }
  const std::int64_t taps = product({kernel.begin() + 2, kernel.end()});
  const std::int64_t per_group = taps * (x.rank() - 2);
  if (moves.size() != in.size() || moves[0] != in[0] || moves[1] == 0 ||
      moves[1] % per_group != 0 || in[1] % (moves[1] / per_group) != 0) {
    fail("{}: the offsets {} do not have {} channels for each of some groups of the input {}",
         deformable, moves, per_group, in);
  }
  return taps;
}

// `tensor`, which is (batch, groups * taps, places...), as (batch, groups, places..., taps).
Tensor taps_last(const Tensor& tensor, Size taps) {
  const Shape given = tensor.shape();
  Shape split = {given[0], given[1] / taps, taps};
  split.append(given.begin() + 2, given.end());
  return moveaxis(reshape(tensor, split), {2}, {-1});
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options) {
  check_image("grid_sample", x, grid);
  const int axes = x.rank() - 2;
  const Shape points = grid.shape();
  if (points.size() < 2 || points[0] != x.size(0) || points.back() != axes) {
    fail("grid_sample: the grid for {} must be ({}, ..., {}), not {}", layout_of(x).dims,
         layout_of(x).dims[0], axes, points);
  }
  const Tensor wide = widen(grid);
  Tensors pixels;
  for (int axis = 0; axis < axes; ++axis) {
    pixels.push_back(pixel_of(wide[{ellipsis, axes - 1 - axis}], x.size(2 + axis), options));
  }
  const Tensor found = read_at(moveaxis(widen(x), {1}, {-1}), pixels, options.mode);
  return moveaxis(narrow(found, x.dtype()), {-1}, {1});
}

Tensors deformed_taps(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                      const ConvolutionOptions& options) {
  const std::int64_t taps = check_deformable(x, weight, offsets, options.groups);
  const int rank = x.rank() - 2;
  const int paddings = std::ssize(options.padding) == 2 * rank ? 2 * rank : rank;
  const Tensor moves = widen(offsets);
  Tensors pixels;
  std::int64_t later_taps = taps;
  for (int axis = 0; axis < rank; ++axis) {
    const std::int64_t stride = option_on(axis, rank, "stride", options.stride, 1);
    const std::int64_t dilation = option_on(axis, rank, "dilation", options.dilation, 1);
    const std::int64_t before = option_on(axis, paddings, "padding", options.padding, 0);
    const std::int64_t after =
        option_on(paddings - rank + axis, paddings, "padding", options.padding, 0);
    const std::int64_t width = layout_of(weight).dims[2 + axis];
    const Size slack = x.size(2 + axis) + (before + after - dilation * (width - 1) - 1);
    if (slack < 0 || offsets.size(2 + axis) != slack / stride + 1) {
      fail("{}: the offsets {} need one place for each output, and axis {} of {} gives {}",
           deformable, layout_of(offsets).dims, 2 + axis, layout_of(x).dims,
           max_size(slack / stride + 1, 0));
    }
    later_taps /= width;
    const Tensor within = floor_divide(arange(taps), later_taps) % width * dilation;
    const Tensor starts = arange(offsets.size(2 + axis)) * stride - before;
    const Tensor regular = with_trailing_axes(starts, rank - axis) + within;
    pixels.push_back(taps_last(moves[{Slice(), Slice(axis, {}, rank)}], taps) + regular);
  }
  return pixels;
}

Tensor convolve_at(const Tensor& x, const Tensor& weight, const Tensors& pixels, const Tensor& mask,
                   std::int64_t groups) {
  // Each group of channels that has its own offsets is read as an image of its own.
  const Shape shape = x.shape();
  const Size moved_groups = pixels[0].size(1);
  Shape split = {shape[0], moved_groups, shape[1] / moved_groups};
  split.append(shape.begin() + 2, shape.end());
  Tensor found =
      read_at(moveaxis(reshape(widen(x), split), {2}, {-1}), pixels, Interpolation::linear);
  if (mask.defined()) {
    found = found * expand_dims(astype(mask, found.dtype()), -1);
  }
  // What is left is a convolution of one tap, over channels * taps.
  const Tensor columns = flatten(moveaxis(found, {1, -2}, {-3, -1}), -3, -1);
  const Tensor filters = with_trailing_axes(flatten(widen(weight), 1), x.rank() - 2);
  return narrow(convolution(moveaxis(columns, {-1}, {1}), filters, {.groups = groups}), x.dtype());
}

Tensor deformable_convolution(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                              const Tensor& mask, const ConvolutionOptions& options) {
  const Tensors pixels = deformed_taps(x, weight, offsets, options);
  if (!mask.defined()) {
    return convolve_at(x, weight, pixels, {}, options.groups);
  }
  Shape expected = offsets.shape();
  expected[1] = expected[1] / (x.rank() - 2);
  if (mask.shape() != expected) {
    fail("{}: the mask has the shape {} instead of {}", deformable, layout_of(mask).dims, expected);
  }
  return convolve_at(x, weight, pixels, taps_last(mask, pixels[0].size(-1)), options.groups);
}

}  // namespace glueball
