#pragma once

#include "glueball/engine/tensor.h"

// Element-wise activations. Bools and integers give float32, except in `relu`.

namespace glueball {

/// `maximum(x, 0)`. The gradient at 0 is 0.
Tensor relu(const Tensor& x);
/// `x` where it is positive, and `slope * x` elsewhere. With a learnt slope this is PReLU.
Tensor leaky_relu(const Tensor& x, const Operand& slope = 0.01);
/// `x` where it is positive, and `alpha * expm1(x)` elsewhere.
Tensor elu(const Tensor& x, double alpha = 1);
/// ELU with the scale and the alpha that keep a mean of 0 and a variance of 1.
Tensor selu(const Tensor& x);
/// `x` times the standard normal distribution function at `x`.
Tensor gelu(const Tensor& x);
/// GELU by the tanh approximation, which GPT-2 and BERT were trained with.
Tensor gelu_tanh(const Tensor& x);
/// `1 / (1 + exp(-x))`.
Tensor sigmoid(const Tensor& x);
/// `log(sigmoid(x))` without overflow.
Tensor log_sigmoid(const Tensor& x);
/// `x * sigmoid(x)`, also called Swish.
Tensor silu(const Tensor& x);
/// `log(1 + exp(x))` without overflow.
Tensor softplus(const Tensor& x);
/// `x / (1 + abs(x))`.
Tensor softsign(const Tensor& x);
/// `x * tanh(softplus(x))`.
Tensor mish(const Tensor& x);
/// `clip(x / 6 + 0.5, 0, 1)`.
Tensor hard_sigmoid(const Tensor& x);
/// `x * hard_sigmoid(x)`.
Tensor hard_swish(const Tensor& x);

}  // namespace glueball
