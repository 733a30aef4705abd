#pragma once

#include "glueball/engine/tensor.h"

namespace glueball {

/// `exp(x) / sum(exp(x))` along `axis`, without overflow. Minus infinity masks an element: it gets
/// 0 and no gradient. A row that is masked entirely gives NaN.
Tensor softmax(const Tensor& x, int axis = -1);

/// The logarithm of `softmax`, which stays accurate where that underflows.
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace glueball
