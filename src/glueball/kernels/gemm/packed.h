#pragma once

#include <cstdint>

#include "glueball/base/memory.h"
#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/gemm/block.h"
#include "glueball/kernels/pack_cache.h"

namespace glueball::kernels::gemm {

/// Right operands packed whole, ahead of the products that read them.
template <class T>
class Packed {
 public:
  /// Packs `groups.extent` matrices, `groups.stride` apart, whose columns are one axis, in panels
  /// of `width` columns. A `cache` keeps the result, or has it already.
  Packed(const Matrix<T>& matrix, Axis groups, std::int64_t width, PackCache* cache);

  /// Whether this is the first call for `matrix` since its storage was written.
  static bool is_first_use(const Matrix<T>& matrix, PackCache& cache);

  /// The panels of one of the matrices.
  Panels<T> operator[](std::int64_t group) const {
    return {first_.data + group * group_stride_, first_.pitch, first_.stride};
  }

 private:
  Buffer pack(const Matrix<T>& matrix, Axis groups) const;

  Panels<T> first_;
  std::int64_t group_stride_ = 0;
  Buffer uncached_;
};

}  // namespace glueball::kernels::gemm
