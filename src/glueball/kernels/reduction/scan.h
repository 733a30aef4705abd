#pragma once

#include "glueball/kernels/reduction/reduce.h"

// Scans along the middle axis of dense arrays that are not empty. Each takes its elements one after
// the other, and float32 keeps its running value in float64.

namespace glueball::kernels {

/// The running `sum` or `product` of float32, float64, int64 or uint64 `x`. Integers wrap.
void scan(Reduction reduction, DType dtype, const void* x, const ReductionExtents& extents,
          void* out);

/// `out[i] = x[i] + links[i - 1] * out[i - 1]` in float32 or float64. `links` is shorter by one.
void scan_linear(DType dtype, const void* x, const void* links, const ReductionExtents& extents,
                 void* out);

}  // namespace glueball::kernels
