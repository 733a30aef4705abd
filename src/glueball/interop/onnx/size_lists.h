#pragma once

#include "glueball/engine/tensor.h"

// ONNX holds shapes in integer tensors. These go between those and `Size`s.

namespace glueball::onnx {

/// The elements of an integer or bool tensor, in row-major order. They stay symbolic in a trace.
Shape sizes_in(const Tensor& list);

}  // namespace glueball::onnx
