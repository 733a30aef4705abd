#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// A dense float32 or float64 matrix whose rows are normalised. Their sums follow the order of
/// reduce.h. No output may overlap an input.
struct SoftmaxRows {
  DType dtype;
  std::int64_t count;
  std::int64_t length;
};

/// `exp(x - max(x)) / sum(exp(x - max(x)))` for each row.
void softmax(const SoftmaxRows& rows, const void* x, void* out);

/// `x - max(x) - log(sum(exp(x - max(x))))` for each row.
void log_softmax(const SoftmaxRows& rows, const void* x, void* out);

/// `y * (g - sum(g * y))` for each row: the gradient of a softmax whose result was `y`.
void softmax_gradient(const SoftmaxRows& rows, const void* g, const void* y, void* out);

}  // namespace glueball::kernels
