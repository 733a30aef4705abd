#pragma once

#include <cstddef>
#include <cstdint>

#include "glueball/base/dtype.h"

// In the order of these kernels -0 equals 0, and every NaN is equal and above infinity. They take
// no 16-bit floats.

namespace glueball::kernels {

/// Sorting the middle axis of a dense `(outer, length, inner)` array.
struct Sorting {
  DType dtype;
  std::int64_t outer;
  std::int64_t length;
  std::int64_t inner;
  /// How many elements of each sorted line are wanted.
  std::int64_t kept;
  bool descending;
};

/// Writes `(outer, kept, inner)` values and their positions in `x`. Equal ones keep their order.
void sort(const Sorting& sorting, const std::byte* x, std::byte* values, std::int64_t* positions);

/// A search of `length` ascending elements.
struct Search {
  DType dtype;
  const std::byte* sorted;
  std::int64_t length;
  bool counts_equals;
};

/// Writes, for each of `count` values, how many of the sorted elements come before it.
void search_sorted(const Search& search, const std::byte* values, std::int64_t count,
                   std::int64_t* positions);

}  // namespace glueball::kernels
