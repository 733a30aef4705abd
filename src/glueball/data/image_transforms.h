#pragma once

#include <cstdint>

#include "glueball/engine/tensor.h"

// Changes to the size of an image of the shape (height, width, channels).

namespace glueball::data {

/// How `resize` weighs the pixels around each new one.
enum class ResizeFilter : std::uint8_t {
  nearest,   ///< Only the pixel under its centre, as a mask of classes needs.
  bilinear,  ///< A triangle.
  bicubic,   ///< The Catmull-Rom spline, which is sharper and may overshoot.
};

/// Options of `resize` and `resize_shorter_side`.
struct ResizeOptions {
  ResizeFilter filter = ResizeFilter::bilinear;
};

/// A uint8, uint16 or float32 `image` at another size, with Pillow's conventions: shrinking widens
/// the filter, so that nothing aliases. Integers are rounded once. It reads the pixels on the host,
/// and so has no gradient; `interpolate` has one.
Tensor resize(const Tensor& image, std::int64_t height, std::int64_t width,
              const ResizeOptions& options = {});

/// `resize` that makes the shorter side `size`, and the other in proportion, rounded down.
Tensor resize_shorter_side(const Tensor& image, std::int64_t size,
                           const ResizeOptions& options = {});

/// The middle of `image`. Of an odd margin, the top and the left get the smaller half.
Tensor center_crop(const Tensor& image, std::int64_t height, std::int64_t width);

}  // namespace glueball::data
