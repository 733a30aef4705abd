#pragma once

#include "glueball/ops/convolution.h"

// The two halves of `deformable_convolution`, for formats that treat an image's border their own
// way.

namespace glueball {

/// Checks the arguments, and returns for each spatial axis the pixel that each tap reads, as
/// (batch, groups, places..., taps) in at least float32.
Tensors deformed_taps(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                      const ConvolutionOptions& options);

/// The convolution in `groups` that reads at `pixels`. `mask` is undefined, or has their shape.
Tensor convolve_at(const Tensor& x, const Tensor& weight, const Tensors& pixels, const Tensor& mask,
                   std::int64_t groups);

}  // namespace glueball
