#pragma once

// For operators composed of several steps, which would lose too much by rounding each to 16 bits.
// Float32 and float64 pass through with no cast, so that a trace of them can be retyped.

#include "glueball/ops/creation.h"

namespace glueball {

/// The dtype of a real function of `dtype`: itself if it is a float, and otherwise float32.
constexpr DType real_dtype(DType dtype) { return is_floating(dtype) ? dtype : DType::float32; }

/// `x` as float32, unless it is float64.
inline Tensor widen(const Tensor& x) {
  return x.dtype() < DType::float32 ? astype(x, DType::float32) : x;
}

/// A `result` computed from widened operands, rounded back if they had a 16-bit `dtype`.
inline Tensor narrow(const Tensor& result, DType dtype) {
  return is_half(dtype) ? astype(result, dtype) : result;
}

}  // namespace glueball
