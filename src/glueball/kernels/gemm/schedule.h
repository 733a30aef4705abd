#pragma once

#include <algorithm>
#include <cstdint>

#include "glueball/base/dims.h"
#include "glueball/base/function_ref.h"
#include "glueball/kernels/epilogue.h"
#include "glueball/kernels/gemm/axes.h"

namespace glueball::kernels::gemm {

/// A nonempty extent cut at multiples of `unit` into `count` pieces, as evenly as can be.
struct Cut {
  std::int64_t extent = 0;
  std::int64_t unit = 1;
  std::int64_t count = 1;

  /// The cut into the fewest pieces of at most `limit`, which is taken as whole units.
  static Cut at_most(std::int64_t limit, std::int64_t extent, std::int64_t unit = 1) {
    if (extent <= limit) {
      return {extent, unit, 1};
    }
    return {extent, unit, ceil_div(extent, std::max(unit, limit / unit * unit))};
  }

  /// Whether there could be one more piece.
  bool divisible() const { return count * unit < extent; }

  /// A bound on the length of a piece.
  std::int64_t longest() const {
    return count == 1 ? extent : ceil_div(ceil_div(extent, unit), count) * unit;
  }

  Range operator[](std::int64_t i) const {
    if (count == 1) {
      return {0, extent};
    }
    const std::int64_t units = ceil_div(extent, unit);
    const std::int64_t longer = units % count;
    // A last unit that is not whole goes to a longer piece: 49 by sixes is 24 + 25, not 30 + 19.
    const std::int64_t first_longer = extent % unit == 0 ? 0 : count - longer;
    const auto start = [&](std::int64_t piece) {
      const std::int64_t extra = std::clamp<std::int64_t>(piece - first_longer, 0, longer);
      return std::min((units / count * piece + extra) * unit, extent);
    };
    return {start(i), start(i + 1) - start(i)};
  }
};

/// Whether `count` equal tasks keep `threads` threads busy nearly to the end.
inline bool balanced(std::int64_t count, int threads) {
  return count >= 8 * threads || count % threads == 0;
}

/// The time that a product takes, in multiply-adds at full speed.
inline double product_cost(std::int64_t rows, std::int64_t depth, std::int64_t columns) {
  const auto at_least = [](std::int64_t floor, std::int64_t extent) {
    return static_cast<double>(std::max(floor, extent));
  };
  return at_least(4, rows) * at_least(16, depth) * at_least(8, columns);
}

/// How many threads work of this cost should use.
int threads_for(double cost);

/// Calls `part(i, threads)` for each of `count` parts that together cost `cost`: side by side with
/// one thread each, or in turn with all of them when they are few and large.
void for_each_part(std::int64_t count, double cost, FunctionRef<void(std::int64_t, int)> part);

/// Sets `total[0, size)` to the sum, in order, of `count > 0` arrays that `part(i, array, threads)`
/// fills. This is how a long sum with few outputs is shared among threads.
template <class T>
void sum_parts(std::int64_t count, double cost, T* total, std::int64_t size,
               FunctionRef<void(std::int64_t, T*, int)> part);

/// Runs `epilogue` on elements of the output that are already complete.
void run_epilogue(Epilogue epilogue, Range elements);

}  // namespace glueball::kernels::gemm
