#pragma once

#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"

// Small steps that the rows of every format take.

namespace glueball::interop {

/// `x` as `dtype`. Unlike `astype` it records nothing if it is that already.
inline Tensor in_dtype(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : astype(x, dtype);
}

/// The part of `x` that `index` selects on `axis`, which may count from the end.
inline Tensor on_axis(std::string_view who, const Tensor& x, int axis, const Index& index) {
  std::vector<Index> indices(normalize_axis(who, axis, x.rank()), Slice());
  indices.push_back(index);
  return subscript(x, indices);
}

}  // namespace glueball::interop
