#pragma once

#include "glueball/engine/tensor.h"

// Reading and adding at positions that a tensor lists. Indices may have any integer dtype, and
// negative ones count from the end. One that is out of range raises `IndexError` at the call.

namespace glueball {

/// The slices of `x` at `indices` on `axis`, whose place the axes of `indices` take in the result.
Tensor take(const Tensor& x, const Tensor& indices, int axis = 0);

/// For each of `indices`, which has the rank of `x`, the element at that position on `axis` and at
/// its own on the other axes. Those broadcast.
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis = -1);

/// `x` with `values` added where `take` would read. Repeated indices add in their order.
Tensor index_add(Tensor x, const Tensor& indices, const Operand& values, int axis = 0);

/// `x` with `values` added where `take_along_axis` would read. Repeated indices add in their order.
Tensor scatter_add(Tensor x, const Tensor& indices, const Operand& values, int axis = -1);

/// A new last axis of size `classes`, with 1 at each of `indices` and 0 elsewhere. These are labels
/// rather than positions, so a negative one raises.
Tensor one_hot(const Tensor& indices, Size classes, DType dtype = DType::float32);

}  // namespace glueball
