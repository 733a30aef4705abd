#pragma once

#include <cstdint>

#include "glueball/kernels/epilogue.h"
#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/pack_cache.h"

namespace glueball::kernels::gemm {

/// A stack of matrix products. The result is dense: batch, then rows, then columns.
template <class T>
struct Matmul {
  /// The first product's operands. The columns of `right` are one axis.
  Matrix<T> left;
  Matrix<T> right;
  /// The steps to the other products' operands. The two have the same extents.
  Axes left_batch;
  Axes right_batch;
  T* out = nullptr;
  Epilogue epilogue;
  /// Where a packed copy of `right` may be kept.
  PackCache* cache = nullptr;
};

/// Computes the products, for `float` and `double`. A sum's length alone sets its order.
template <class T>
void matmul(const Matmul<T>& problem);

/// The same for integers, which wrap.
template <>
void matmul(const Matmul<std::int64_t>& problem);

}  // namespace glueball::kernels::gemm
