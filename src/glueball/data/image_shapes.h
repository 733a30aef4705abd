#pragma once

#include <limits>
#include <string_view>

#include "glueball/base/fail.h"
#include "glueball/engine/tensor.h"

// The checks that functions of images share. Each raises in the name of `who`.

namespace glueball::data {

/// The longest side that a PNG can have. Two such multiply without overflow.
inline constexpr std::int64_t max_side = std::numeric_limits<std::int32_t>::max();

/// The height, width and channels of `image`, none of which may be 0.
inline Dims image_dims(std::string_view who, const Tensor& image) {
  Dims dims = image.shape().dims();
  if (dims.size() != 3 || product(dims) == 0 || std::max(dims[0], dims[1]) > max_side) {
    fail("{}: it takes an image of the shape (height, width, channels), not {}", who, dims);
  }
  return dims;
}

/// Requires a size that an image can have.
inline void check_sides(std::string_view who, std::int64_t height, std::int64_t width) {
  if (std::min(height, width) < 1 || std::max(height, width) > max_side) {
    fail("{}: each side must be from 1 to {}, not {}", who, max_side, Dims{height, width});
  }
}

/// Requires one channel or three.
inline void check_grey_or_rgb(std::string_view who, const Dims& dims) {
  if (dims[2] != 1 && dims[2] != 3) {
    fail("{}: the shape must be (height, width, 1 or 3 channels), not {}", who, dims);
  }
}

}  // namespace glueball::data
