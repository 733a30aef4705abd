// Transposes a few rows in registers.

#if defined(GLUEBALL_KERNELS_GEMM_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_GEMM_TRANSPOSE_INL_H_
#undef GLUEBALL_KERNELS_GEMM_TRANSPOSE_INL_H_
#else
#define GLUEBALL_KERNELS_GEMM_TRANSPOSE_INL_H_
#endif

#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// Shuffles are cheap only within 128 bits, so a vector is transposed as squares of that side.
template <class T>
inline constexpr int square_side = 16 / sizeof(T);

/// A vector of a square's width from each of `source(row)`, `source(row + side)`, ...
template <class D, class Source>
HWY_INLINE hn::Vec<D> load_squares(D d, const Source& source, int row, int column) {
  constexpr int lanes = hn::MaxLanes(D());
  if constexpr (lanes <= square_side<hn::TFromD<D>>) {
    return hn::LoadU(d, source(row) + column);
  } else {
    const hn::Half<D> half;
    return Combine(d, load_squares(half, source, row + lanes / 2, column),
                   load_squares(half, source, row, column));
  }
}

/// Transposes each square whose rows are in `rows`.
template <class D, int side>
HWY_INLINE void transpose_squares(D d, hn::Vec<D> (&rows)[side]) {
#pragma GCC unroll 2
  for (int round = 1; round < side; round *= 2) {
    hn::Vec<D> mixed[side];
#pragma GCC unroll 2
    for (int i = 0; i < side / 2; ++i) {
      mixed[2 * i] = InterleaveLower(d, rows[i], rows[i + side / 2]);
      mixed[2 * i + 1] = InterleaveUpper(d, rows[i], rows[i + side / 2]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) {
      rows[i] = mixed[i];
    }
  }
}

/// Calls `take(j, column)` for the first `columns` columns, in order, of as many rows as `d` has
/// lanes. Row `i` starts at `source(i)`, and `columns` is a multiple of a square's side.
template <int columns, class D, class Source, class Take>
HWY_INLINE void for_each_column(D d, const Source& source, const Take& take) {
  constexpr int side = square_side<hn::TFromD<D>>;
  hn::Vec<D> strips[columns / side][side];
  // A row is read in one go, since rows a power of two apart evict one another from L1.
#pragma GCC unroll 4
  for (int i = 0; i < side; ++i) {
#pragma GCC unroll 4
    for (int strip = 0; strip < columns / side; ++strip) {
      strips[strip][i] = load_squares(d, source, i, strip * side);
    }
  }
#pragma GCC unroll 4
  for (int strip = 0; strip < columns / side; ++strip) {
    transpose_squares(d, strips[strip]);
#pragma GCC unroll 4
    for (int j = 0; j < side; ++j) {
      take(strip * side + j, strips[strip][j]);
    }
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
