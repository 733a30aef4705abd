#pragma once

#include <cstdint>

#include "glueball/kernels/epilogue.h"
#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/gemm/block.h"

namespace glueball::kernels::gemm {

/// One product of two matrices, to which matmul and every convolution come down. Each list of axes
/// is as `merged` leaves it.
template <class T>
struct Product {
  Matrix<T> left;
  /// Its columns are one axis.
  Matrix<T> right;
  /// The same matrix, if it is packed already.
  Panels<T> packed;
  /// Whether column `j` of the result reads the left operand `j` elements further on. The right
  /// operand must then be packed, as a single panel.
  bool depthwise = false;

  /// The result's rows are dense, and start at `out + first` plus the offsets of `out_rows`.
  T* out = nullptr;
  std::int64_t first = 0;
  Axes out_rows;
  /// Its patches count from `out`. With an epilogue, `out_rows` is one axis.
  Epilogue epilogue;
};

/// Computes a product that has rows and columns, over a range of its depth, for `threads` threads.
///
/// The depth is cut into blocks by its length alone. Each block is one chain of multiply-adds, and
/// the blocks are added in order.
template <class T>
void multiply(const Product<T>& product, Range depth, int threads);

}  // namespace glueball::kernels::gemm
