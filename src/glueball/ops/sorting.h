#pragma once

#include "glueball/engine/tensor.h"

// Sorting and searching. Equal elements keep their order, -0 equals 0, and NaN is above infinity.
// Positions are int64.

namespace glueball {

/// The axis and the direction of a sort.
struct SortOptions {
  int axis = -1;
  bool descending = false;
};

/// `x` in order along an axis.
Tensor sort(const Tensor& x, SortOptions options = {});

/// The positions that put `x` in order along an axis.
Tensor argsort(const Tensor& x, SortOptions options = {});

/// The axis that `topk` chooses on, and the end of the order that it takes.
struct TopKOptions {
  int axis = -1;
  bool largest = true;
};

/// The chosen elements, and their positions.
struct TopK {
  Tensor values;
  Tensor indices;
};

/// The `k` largest or smallest elements along an axis, the most extreme first.
TopK topk(const Tensor& x, Size k, TopKOptions options = {});

/// The side of its equals on which a value is placed.
enum class Side : std::uint8_t { left, right };

/// How `searchsorted` searches.
struct SearchOptions {
  Side side = Side::left;
  /// If defined, the positions that put the searched tensor in ascending order.
  Tensor sorter;
};

/// For each of `values`, the position in the ascending vector `sorted` at which it would go.
Tensor searchsorted(const Tensor& sorted, const Operand& values, const SearchOptions& options = {});

/// For each axis, the positions of the nonzero elements, in row-major order. Their number depends
/// on the values, so this runs any deferred arithmetic behind `x`.
Tensors nonzero(const Tensor& x);

}  // namespace glueball
