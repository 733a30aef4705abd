#pragma once

#include "glueball/engine/tensor.h"

namespace glueball {

/// The matrix product over the last two axes, with the others broadcast. A vector is a row on the
/// left or a column on the right, and the result lacks that axis. Integers wrap.
Tensor matmul(const Tensor& a, const Tensor& b);

}  // namespace glueball
