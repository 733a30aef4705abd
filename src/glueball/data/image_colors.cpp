#include "glueball/data/image_colors.h"

#include <cmath>

#include "glueball/data/image_shapes.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"

namespace glueball::data {
namespace {

using Kind = ColorChange::Kind;

double white_of(std::string_view who, DType dtype) {
  if (dtype != DType::uint8 && dtype != DType::uint16 && !is_floating(dtype)) {
    fail<TypeError>("{}: the image must be uint8, uint16 or floats, not {}", who, dtype);
  }
  return is_floating(dtype) ? 1 : dtype == DType::uint8 ? 0xff : 0xffff;
}

/// ITU-R 601's luma of RGB planes, or the only plane.
Tensor luma(const Tensor& planes) {
  if (planes.size(0) == 1) {
    return planes[0];
  }
  return planes[0] * 0.299 + planes[1] * 0.587 + planes[2] * 0.114;
}

/// `planes` at `factor` times their distance from `origin`.
Tensor stretched(const Tensor& planes, const Tensor& origin, double factor) {
  return clip(planes * factor + origin * (1 - factor), 0, 1);
}

/// Keeps each pixel's greatest and least sample, as a turn in HSV does. Hues are in sixths of a
/// turn.
Tensor with_hue_turned(const Tensor& planes, double turn) {
  const Tensor red = planes[0];
  const Tensor green = planes[1];
  const Tensor blue = planes[2];
  const Tensor value = maximum(maximum(red, green), blue);
  const Tensor chroma = value - minimum(minimum(red, green), blue);
  const Tensor scaled_hue =
      where(value == red, green - blue,
            where(value == green, blue - red + chroma * 2, red - green + chroma * 4));
  // A grey has no hue, and any will do for it.
  const Tensor hue = scaled_hue / maximum(chroma, std::numeric_limits<float>::min());
  Tensors turned;
  for (const double own_hue : {0, 2, 4}) {
    // A colour is full within a sixth of its own hue, and gone at two sixths.
    const Tensor angle = hue + (6 * turn - own_hue);
    const Tensor distance = abs(angle - round(angle * (1.0 / 6)) * 6);
    turned.push_back(value - chroma * clip(distance - 1, 0, 1));
  }
  return stack(turned);
}

Tensor changed(const Tensor& planes, const ColorChange& change) {
  const bool is_hue = change.kind == Kind::hue;
  if (is_hue && !(std::abs(change.amount) <= 0.5)) {
    fail("adjust_colors: the hue's turn must be from -0.5 to 0.5, not {}", change.amount);
  }
  if (!is_hue && !(change.amount >= 0 && std::isfinite(change.amount))) {
    fail("adjust_colors: a factor must be finite and at least 0, not {}", change.amount);
  }
  if (change.kind == Kind::brightness) {
    return clip(planes * change.amount, 0, 1);
  }
  if (change.kind == Kind::contrast) {
    return stretched(planes, mean(luma(planes)), change.amount);
  }
  if (planes.size(0) == 1) {
    return planes;
  }
  return is_hue ? with_hue_turned(planes, change.amount)
                : stretched(planes, luma(planes), change.amount);
}

}  // namespace

Tensor to_tensor(const Tensor& image) {
  if (image.rank() != 3 && image.rank() != 4) {
    fail("to_tensor: it takes an image of the shape (height, width, channels) or a batch, not {}",
         image.shape());
  }
  const double white = white_of("to_tensor", image.dtype());
  const Tensor planes = astype(contiguous(moveaxis(image, {-1}, {-3})), DType::float32);
  return white == 1 ? planes : planes / white;
}

Tensor adjust_colors(const Tensor& image, const std::vector<ColorChange>& changes) {
  check_grey_or_rgb("adjust_colors", image_dims("adjust_colors", image));
  const double white = white_of("adjust_colors", image.dtype());
  if (changes.empty()) {
    return image;
  }
  Tensor planes = to_tensor(image);
  for (const ColorChange& change : changes) {
    planes = changed(planes, change);
  }
  // The planes stay apart in memory, which is how `to_tensor` will want them.
  return moveaxis(astype(white == 1 ? planes : round(planes * white), image.dtype()), {0}, {2});
}

}  // namespace glueball::data
