#pragma once

#include "glueball/engine/tensor.h"

// Normalisation of each sample by its own statistics, which are float32 for a 16-bit input. The
// result has the dtype of `x`. An undefined `gamma` is 1, and an undefined `beta` 0.

namespace glueball {

/// Options of `layer_norm` and `rms_norm`.
struct NormOptions {
  /// The statistics are taken over these, and `gamma` and `beta` have their sizes, in this order.
  Dims axes = {-1};
  double epsilon = 1e-5;
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta`, with the biased variance.
Tensor layer_norm(const Tensor& x, const Tensor& gamma = {}, const Tensor& beta = {},
                  const NormOptions& options = {});

/// `x / sqrt(mean(x * x) + epsilon) * gamma`.
Tensor rms_norm(const Tensor& x, const Tensor& gamma = {}, const NormOptions& options = {});

/// `layer_norm` over each of `groups` runs of channels of (batch, channels, ...), with the axes
/// after them. `gamma` and `beta` have one value for each channel.
Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& gamma = {},
                  const Tensor& beta = {}, double epsilon = 1e-5);

/// `group_norm` with each channel in a group of its own, for (batch, channels, spatial...).
Tensor instance_norm(const Tensor& x, const Tensor& gamma = {}, const Tensor& beta = {},
                     double epsilon = 1e-5);

}  // namespace glueball
