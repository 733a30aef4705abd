#pragma once

#include "glueball/ops/convolution.h"
#include "glueball/ops/resampling.h"

// Reading images at places that a tensor gives, with gradients for those places too. Results are
// channels-last in memory.

namespace glueball {

/// What `grid_sample` finds outside its input.
enum class GridPadding : std::uint8_t { zeros, border, reflection };

/// Options of `grid_sample`.
struct GridSampleOptions {
  /// `nearest` rounds a tie to even.
  Interpolation mode = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  /// Whether -1 and 1 are the centres of the corner elements, instead of their outer edges.
  bool align_corners = false;
};

/// `x`, which is (batch, channels) and 1 to 3 spatial axes, at the points of `grid`, which is
/// (batch, places..., axes). A point runs from -1 to 1, and lists the last axis first: (x, y).
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampleOptions& options = {});

/// A `convolution` whose taps are moved by `offsets`, and read between pixels, with zeros outside.
/// `offsets` is (batch, groups * taps * axes, places...), with (y, x) for each tap and each of any
/// number of groups of channels. `mask`, if defined, is (batch, groups * taps, places...) weights.
Tensor deformable_convolution(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                              const Tensor& mask = {}, const ConvolutionOptions& options = {});

}  // namespace glueball
