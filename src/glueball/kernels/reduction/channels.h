#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// A dense float32 or float64 array with its channels last. Sums over its rows follow the order
/// of reduce.h.
struct ChannelArray {
  DType dtype;
  std::int64_t rows;
  std::int64_t channels;
};

/// Each channel's mean, and then the mean of the squared distances from it.
void channel_moments(const ChannelArray& array, const void* x, void* mean, void* variance);

/// Each channel's `sum(g)` and `sum(g * (x - mean))`, in one pass.
void channel_sums(const ChannelArray& array, const void* g, const void* x, const void* mean,
                  void* sum, void* weighted_sum);

}  // namespace glueball::kernels
