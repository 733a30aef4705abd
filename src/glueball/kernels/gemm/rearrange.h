#pragma once

#include <cstdint>

#include "glueball/base/small_vector.h"

namespace glueball::kernels::gemm {

/// One axis of a copy, with its strides in the source and in the destination.
struct CopyAxis {
  std::int64_t extent = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;
};

/// All the axes of a copy, in any order.
using CopyAxes = SmallVector<CopyAxis, 6>;

/// Where each of `count` lines starts in the source and in the destination.
struct Lines {
  const std::int64_t* from = nullptr;
  const std::int64_t* to = nullptr;
  std::int64_t count = 0;
};

/// Copies lines that all run along `axis`. A transposition is fast when the lines are listed in
/// the order in which they lie side by side.
template <class T>
void copy_lines(const T* source, T* destination, Lines lines, CopyAxis axis);

/// Copies an array from one layout to another.
template <class T>
void rearrange(const T* source, T* destination, const CopyAxes& axes);

}  // namespace glueball::kernels::gemm
