#pragma once

#include "glueball/engine/tensor.h"

namespace glueball {

/// `x` summed over the axes along which a tensor of `dims` was broadcast to its shape.
Tensor sum_to(const Tensor& x, const Dims& dims);

}  // namespace glueball
