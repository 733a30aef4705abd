#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"
#include "glueball/kernels/epilogue.h"

namespace glueball::kernels {

/// A dense float32 or float64 matrix whose rows are standardised. Their sums follow the order of
/// reduce.h. No output may overlap an input.
struct StandardizedRows {
  DType dtype;
  std::int64_t count;
  std::int64_t length;
  /// Whether a row's mean is taken off. If not, every `mean(x)` and `mean(g)` below is 0.
  bool center;
  /// It covers the output that is a matrix.
  Epilogue epilogue;
};

/// For each row, `r = 1 / sqrt(mean((x - mean(x))^2) + epsilon)` and `y = (x - mean(x)) * r`.
void standardize(const StandardizedRows& rows, double epsilon, const void* x, void* y, void* r);

/// The results of `standardize`, and the gradients with respect to them.
struct StandardizedResults {
  const void* y;
  const void* r;
  const void* g;
  const void* h;
};

/// The gradient for `x`: `r * (g - mean(g) - y * (mean(g * y) + h * r / length))` for each row.
void standardize_gradient(const StandardizedRows& rows, const StandardizedResults& results,
                          void* out);

}  // namespace glueball::kernels
