#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "glueball/base/dtype.h"
#include "glueball/base/function_ref.h"
#include "glueball/kernels/epilogue.h"

namespace glueball::kernels {

/// How windows lie along one spatial axis.
struct PoolAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding_before = 0;
  std::int64_t padding_after = 0;
  /// Window `i` is from `floor(i * input / output)` up to `ceil((i + 1) * input / output)` instead.
  bool adaptive = false;
};

/// A pooling of dense float32 or float64 `(batch, depth, height, width, channels)` arrays. With
/// fewer than three spatial axes, the first ones keep their defaults.
struct Pooling {
  DType dtype = DType::float32;
  std::int64_t batch = 1;
  std::int64_t channels = 1;
  std::array<PoolAxis, 3> axes;
  /// Whether an average counts the padding in its window.
  bool count_padding = false;
  /// What follows a scatter.
  Epilogue epilogue;
};

/// Adjacent windows along the last axis that the input's edges cut alike. Offsets are in elements.
struct WindowRun {
  std::int64_t windows;
  std::int64_t channels;
  /// The first window's pixels inside the input, in row-major order. There may be none.
  std::span<const std::int64_t> taps;
  /// From one window's taps to the next one's.
  std::int64_t step;
  /// The first window's pixel in the output.
  std::int64_t output;
  /// What an average divides by. It is at least 1.
  double divisor;
};

/// Calls `task` on every run, in parallel, for it to write the output.
void gather_runs(const Pooling& pooling, FunctionRef<void(const WindowRun&)> task);

/// Whether no two windows share a tap.
bool windows_are_disjoint(const Pooling& pooling);

/// Clears `sums`, which has the input's shape, and calls `task` on every run for it to add to its
/// taps. If the windows are disjoint, it must store to all of its taps instead.
/// One thread takes a whole sample in order, so overlapping windows always add up alike.
void scatter_runs(const Pooling& pooling, void* sums, FunctionRef<void(const WindowRun&)> task);

}  // namespace glueball::kernels
