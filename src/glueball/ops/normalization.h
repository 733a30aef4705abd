#pragma once

#include "glueball/engine/tensor.h"

// Statistics and normalisation by channel, which is axis 1 of a float tensor of rank 2 or more.

namespace glueball {

/// One mean and one variance for each channel.
struct Moments {
  Tensor mean;
  Tensor variance;
};

/// Each channel's mean and biased variance over all other axes; float32 for a 16-bit `x`.
Moments channel_moments(const Tensor& x);

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta` in the dtype of `x`, from one value for
/// each channel. An undefined `gamma` is 1 and `beta` 0. To train, pass the `channel_moments`.
Tensor batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& gamma,
                  const Tensor& beta, double epsilon = 1e-5);

}  // namespace glueball
