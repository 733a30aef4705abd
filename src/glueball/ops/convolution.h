#pragma once

#include "glueball/engine/tensor.h"

// Convolution over 1 to 3 spatial axes. As in every deep-learning library, the kernel is not
// flipped. Results have channels-last strides, and a bias is a separate addition, which fuses.

namespace glueball {

/// How a kernel moves over its input. Each list has a value for each spatial axis, or one for all
/// of them, or none for the default.
struct ConvolutionOptions {
  /// The step from one output to the next. By default 1.
  Dims stride;
  /// Zeros at both ends; or two values an axis: all those before, then all those after.
  Dims padding;
  /// The step from one tap to the next. By default 1.
  Dims dilation;
  /// How many independent groups the channels form.
  std::int64_t groups = 1;
};

/// Convolves `x`, which is (batch, in, spatial...), with `weight`, which is
/// (out, in / groups, taps...), to give (batch, out, spatial...).
Tensor convolution(const Tensor& x, const Tensor& weight, const ConvolutionOptions& options = {});

/// The transpose of `convolution` with the same weight, which here is (in, out / groups, taps...).
/// `output_padding`, less than the stride, lengthens each spatial axis of the result at its end.
Tensor convolution_transpose(const Tensor& x, const Tensor& weight,
                             const ConvolutionOptions& options = {},
                             const Dims& output_padding = {});

}  // namespace glueball
