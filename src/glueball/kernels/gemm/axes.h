#pragma once

#include <cstdint>

#include "glueball/base/small_vector.h"

namespace glueball::kernels::gemm {

/// One axis of an array. The stride is in elements, and may be zero or negative.
struct Axis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// Axes that one index runs through, the last one fastest.
using Axes = SmallVector<Axis, 4>;

/// The indices `[first, first + count)`.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// A view whose element `(i, j)` lies at the sum of the two indices' offsets. It can show a
/// transpose, a batch folded into rows or the patches of an image, all without a copy.
template <class T>
struct Matrix {
  const T* data = nullptr;
  Axes rows;
  Axes columns;
};

/// How many values the index of `axes` takes.
inline std::int64_t extent_of(const Axes& axes) {
  std::int64_t extent = 1;
  for (const Axis& axis : axes) {
    extent *= axis.extent;
  }
  return extent;
}

/// The same offsets in the fewest axes, and at least one.
Axes merged(const Axes& axes);

/// The offset of one index.
std::int64_t offset_of(const Axes& axes, std::int64_t index);

/// Writes the offsets of a nonempty range of indices. `axes` has at least one axis.
void list_offsets(const Axes& axes, Range indices, std::int64_t* offsets);

}  // namespace glueball::kernels::gemm
