#pragma once

#include <vector>

#include "glueball/engine/tensor.h"

// Changes of resolution along the spatial axes, which follow the batch and the channels. Each list
// has one value for every spatial axis, or one for them all. Results are channels-last in memory.

namespace glueball {

/// How `interpolate` fills the places between elements.
enum class Interpolation : std::uint8_t {
  nearest,  ///< Output `i` is input `floor(i / scale)`.
  linear,   ///< Linear along each axis, and so bilinear or trilinear over two or three.
};

/// Options of `interpolate`, of which exactly one of the first two is given.
struct InterpolateOptions {
  /// The sizes of the result.
  Shape size;
  /// What the sizes are multiplied by, before they are rounded down.
  std::vector<double> scale_factor;
  Interpolation mode = Interpolation::nearest;
  /// Makes `linear` match the centres of the corner elements, instead of their outer edges.
  bool align_corners = false;
};

/// `x` at another resolution, with PyTorch's conventions. Shrinking does not filter.
Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

/// Moves channels into blocks of `factor` places: (batch, channels * f * g, height, width) gives
/// (batch, channels, height * f, width * g).
Tensor pixel_shuffle(const Tensor& x, const Dims& factor);

}  // namespace glueball
