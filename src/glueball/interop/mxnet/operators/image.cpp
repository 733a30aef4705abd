#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/vision.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/resampling.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::mxnet {
namespace {

// These operators take one image or a batch, with the channels last unless they say otherwise.
void expect_pictures(std::string_view who, const Tensor& x) {
  if (x.rank() != 3 && x.rank() != 4) {
    fail("{}: takes an image of 3 axes or a batch of them, not the shape {}", who, x.shape());
  }
}

void to_tensor(Op& op) {
  op.types = [](TypeInference& types) { types.require(output(), types.actual(DType::float32)); };
  op.run = [](const Call& x) {
    expect_pictures("image_to_tensor", x[0]);
    return moveaxis(astype(x[0], x.actual(DType::float32)) / 255, {-1}, {-3});
  };
}

// The channels come first here.
void normalize(Op& op) {
  const std::vector<double> mean = op.reals("mean", {0});
  const std::vector<double> deviation = op.reals("std", {1});
  op.run = [=](const Call& x) {
    expect_pictures("image_normalize", x[0]);
    const Tensor wide = widen(x[0]);
    const auto by_channel = [&](const std::vector<double>& numbers) {
      if (numbers.size() != 1 && numbers.size() != x[0].size(-3)) {
        fail("image_normalize: {} numbers are not one for each channel of {}", numbers.size(),
             x[0].shape());
      }
      return reshape(vector_like(wide, numbers), {-1, 1, 1});
    };
    const Tensor centred = wide - by_channel(mean);
    const Tensor result = centred / by_channel(deviation);
    return result.dtype() == x[0].dtype() ? result : astype(result, x[0].dtype());
  };
}

// MXNet resizes with OpenCV, whose roundings decide which pixel is read and what a byte becomes.

/// The change of the rows, which are axis -3, or of the columns.
struct Stretch {
  int axis;
  Size from;
  Size to;

  /// Where the point `offset` into each output lies in the input.
  Tensor sources(double offset) const {
    const Tensor scale = 1 / (full({}, to, DType::float64) / from);
    return (astype(arange(to), DType::float64) + offset) * scale;
  }
  Tensor read(const Tensor& x, const Tensor& places) const {
    return take(x, clip(astype(places, DType::int64), 0, from - 1), axis);
  }
  /// The two neighbours of each output, each times its weight in 11 bits.
  Tensors weighted(const Tensor& x) const {
    const Tensor places = astype(sources(0.5) - 0.5, DType::float32);
    const Tensor lower = floor(places);
    const auto term = [&](const Tensor& neighbour, const Tensor& share) {
      const Tensor weight = astype(round(share * 2048), DType::int32);
      return read(x, neighbour) * with_trailing_axes(weight, -1 - axis);
    };
    return {term(lower, 1 - (places - lower)), term(lower + 1, places - lower)};
  }
};

Tensor blend_bytes(const Tensor& x, const Stretch& rows, const Stretch& columns) {
  const Tensors across = columns.weighted(astype(x, DType::int32));
  const Tensors down = rows.weighted(bitwise_right_shift(across[0] + across[1], 4));
  const Tensor quarters = bitwise_right_shift(down[0], 16) + bitwise_right_shift(down[1], 16);
  return astype(bitwise_right_shift(quarters + 2, 2), DType::uint8);
}

Tensor blend_floats(const Tensor& pictures, const Shape& size) {
  const bool is_single = pictures.rank() == 3;
  const Tensor batch = moveaxis(is_single ? expand_dims(pictures, 0) : pictures, {-1}, {1});
  const Tensor result =
      moveaxis(interpolate(batch, {.size = size, .mode = Interpolation::linear}), {1}, {-1});
  return is_single ? squeeze(result, {0}) : result;
}

void resize(Op& op) {
  const Dims width_and_height = read_pair(op, "size", 1);
  const bool keeps_ratio = op.flag("keep_ratio", false) && op.tuple("size").size() == 1;
  // OpenCV's numbers, of which the others are its cubic, area and Lanczos filters.
  const bool linear = op.choice("interp", {"1", "0"}) == "1";
  op.run = [=](const Call& x) {
    expect_pictures("image_resize", x[0]);
    Shape size = {width_and_height[1], width_and_height[0]};
    if (keeps_ratio) {
      const Size shorter = min_size(x[0].size(-3), x[0].size(-2));
      size = {size[0] * x[0].size(-3) / shorter, size[1] * x[0].size(-2) / shorter};
    }
    const Stretch rows = {.axis = -3, .from = x[0].size(-3), .to = size[0]};
    const Stretch columns = {.axis = -2, .from = x[0].size(-2), .to = size[1]};
    if (!linear) {
      return columns.read(rows.read(x[0], rows.sources(0)), columns.sources(0));
    }
    return x[0].dtype() == DType::uint8 ? blend_bytes(x[0], rows, columns)
                                        : blend_floats(x[0], size);
  };
}

void crop(Op& op) {
  const std::int64_t left = read_small(op, "x", 0);
  const std::int64_t top = read_small(op, "y", 0);
  const std::int64_t right = left + read_small(op, "width", 1);
  const std::int64_t bottom = top + read_small(op, "height", 1);
  op.run = [=](const Call& x) {
    expect_pictures("image_crop", x[0]);
    if (bottom > x[0].size(-3) || right > x[0].size(-2)) {
      fail("image_crop: a window that ends at row {} and column {} does not fit the shape {}",
           bottom, right, x[0].shape());
    }
    return x[0][{ellipsis, Slice(top, bottom), Slice(left, right), Slice()}];
  };
}

}  // namespace

Rows image_rows() {
  return {{"_image_to_tensor _npx__image_to_tensor", to_tensor},
          {"_image_normalize _npx__image_normalize", normalize},
          {"_image_resize _npx__image_resize", resize},
          {"_image_crop _npx__image_crop", crop}};
}

}  // namespace glueball::mxnet
