#pragma once

#include "glueball/engine/tensor.h"

// ONNX holds shapes in integer tensors. These go between those and `Size`s.

namespace glueball::onnx {

/// The elements of an integer or bool tensor, in row-major order. They stay symbolic in a trace.
Shape sizes_in(const Tensor& list);

/// A tensor of `dims` that holds `sizes`. The host makes it at once, so reading it cuts no graph.
Tensor list_of(const Shape& sizes, const Dims& dims, DType dtype = DType::int64);

/// Whether none of `sizes` is symbolic.
bool are_plain(const Shape& sizes);

}  // namespace glueball::onnx
