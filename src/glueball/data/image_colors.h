#pragma once

#include <cstdint>
#include <vector>

#include "glueball/engine/tensor.h"

// Changes to the values of an image. White is the greatest value of uint8 and uint16, and 1 in
// floats.

namespace glueball::data {

/// An image of the shape (height, width, channels), or a batch of them, as float32 of the shape
/// (channels, height, width) in which white is 1.
Tensor to_tensor(const Tensor& image);

/// One step of `adjust_colors`.
struct ColorChange {
  enum class Kind : std::uint8_t {
    brightness,  ///< A factor on the distance from black.
    contrast,    ///< A factor on the distance from the image's mean luma.
    saturation,  ///< A factor on the distance from each pixel's luma.
    hue,         ///< A turn of the colour wheel, from -0.5 to 0.5.
  };
  Kind kind = Kind::brightness;
  double amount = 1;
};

/// A grey or RGB image of the shape (height, width, channels) after each of `changes` in turn.
/// Every step clips to the range from black to white. Integers are rounded once, at the end.
Tensor adjust_colors(const Tensor& image, const std::vector<ColorChange>& changes);

}  // namespace glueball::data
