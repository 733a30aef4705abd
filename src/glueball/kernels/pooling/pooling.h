#pragma once

#include "glueball/kernels/pooling/windows.h"

namespace glueball::kernels {

// A window's winner is the first of its largest taps or, if it has a NaN, the last NaN.

/// Each window's winner, or minus infinity for a window with no tap inside the input.
void max_pool(const Pooling& pooling, const void* x, void* out);

/// For each window, the element of `values` that lies where its winner in `x` does, or else 0.
void gather_winners(const Pooling& pooling, const void* x, const void* values, void* out);

/// The transpose of `gather_winners`: adds each of `values` where its window's winner lies.
void scatter_winners(const Pooling& pooling, const void* x, const void* values, void* out);

/// The sum of each window's taps, in order, over its divisor.
void average_pool(const Pooling& pooling, const void* x, void* out);

/// The transpose of `average_pool`: shares each of `values` out among its window's taps.
void scatter_averages(const Pooling& pooling, const void* values, void* out);

}  // namespace glueball::kernels
