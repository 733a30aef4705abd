#pragma once

#include "glueball/engine/tensor.h"

// Pooling over the 1 to 3 axes that follow the batch and the channels, with PyTorch's conventions.
// The results are channels-last in memory.

namespace glueball {

/// Where the windows lie. Each list has one value for every spatial axis, or one for them all.
struct PoolOptions {
  Dims size;
  /// By default, the size.
  Dims stride;
  /// By default, none. Two values for every axis are those before each, then those after each.
  Dims padding;
  /// The distance between a window's taps; by default, 1.
  Dims dilation;
  /// Adds a last window that hangs over the end, unless it would start in the padding.
  bool ceil_mode = false;
  /// Whether an average counts the padding, as zeros. It never counts a `ceil_mode` overhang.
  bool count_include_pad = true;
  /// Instead of all of the above, the sizes of the result. Window `i` of `m` on an axis of `n` is
  /// then from `floor(i * n / m)` up to `ceil((i + 1) * n / m)`.
  Dims output_size;
};

/// The largest element of each window, or NaN if it has one. The first of equals gets the gradient.
Tensor max_pool(const Tensor& x, const PoolOptions& options);

/// The mean of each window.
Tensor average_pool(const Tensor& x, const PoolOptions& options);

/// `max_pool` to the spatial sizes `output_size`, whatever those of `x` are.
Tensor adaptive_max_pool(const Tensor& x, const Dims& output_size);

/// `average_pool` to the spatial sizes `output_size`, whatever those of `x` are.
Tensor adaptive_average_pool(const Tensor& x, const Dims& output_size);

}  // namespace glueball
