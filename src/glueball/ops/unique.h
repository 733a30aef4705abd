#pragma once

#include "glueball/engine/tensor.h"

// The distinct elements of a tensor, ascending. Each NaN is distinct, and -0 equals 0. Their number
// depends on the values, so these run any deferred arithmetic behind `x`.

namespace glueball {

/// The distinct values, and how often each occurs.
struct UniqueCounts {
  Tensor values;
  Tensor counts;
};

/// The distinct values, and the position among them of each element, in the shape of the input.
struct UniqueInverse {
  Tensor values;
  Tensor inverse_indices;
};

/// All of the above, and in `indices` the row-major position at which each value first occurs.
struct UniqueAll {
  Tensor values;
  Tensor indices;
  Tensor inverse_indices;
  Tensor counts;
};

/// The distinct values of `x`. The gradient of each goes to its first occurrence.
Tensor unique_values(const Tensor& x);
/// The distinct values of `x`, with their counts.
UniqueCounts unique_counts(const Tensor& x);
/// The distinct values of `x`, with the indices that rebuild it from them.
UniqueInverse unique_inverse(const Tensor& x);
/// The distinct values of `x`, with their first positions, inverse indices and counts.
UniqueAll unique_all(const Tensor& x);

}  // namespace glueball
