// The order of reduce.h, twice over: with vectors along a row, and with vectors across columns.

#if defined(GLUEBALL_KERNELS_REDUCTION_FOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_REDUCTION_FOLD_INL_H_
#undef GLUEBALL_KERNELS_REDUCTION_FOLD_INL_H_
#else
#define GLUEBALL_KERNELS_REDUCTION_FOLD_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "glueball/base/dims.h"
#include "glueball/base/small_vector.h"
#include "glueball/kernels/reduction/column_blocks.h"
#include "glueball/kernels/reduction/reduce.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// A fold says how two vectors of any width become one, and names the identity. A lane that has
/// taken no element may be skipped or folded alike: even a sum, which starts at +0, is never -0.
struct SumFold {
  static constexpr Reduction reduction = Reduction::sum;
  static constexpr float identity = 0;
  template <class V>
  static HWY_INLINE V fold(V a, V b) {
    return hn::Add(a, b);
  }
};

/// The lanes of `v` folded by halves.
template <class Fold, class D>
HWY_INLINE hn::TFromD<D> fold_lanes(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::GetLane(v);
  } else {
    const hn::Half<D> half;
    return fold_lanes<Fold>(half, Fold::fold(hn::LowerHalf(half, v), UpperHalf(half, v)));
  }
}

/// Reduces the vectors `term(i, part)` of the elements `[first, last)`: at most one block.
template <class Fold, class T, class Term>
HWY_INLINE T fold_terms(std::int64_t first, std::int64_t last, const Term& term) {
  const WholeVector<T> whole;
  constexpr int vectors = reduction_lanes / lanes_of<T>;
  std::array<VectorOf<T>, vectors> lanes;
  HWY_UNROLL(16)
  for (int v = 0; v < vectors; ++v) {
    lanes[v] = splat<T>(Fold::identity);
  }
  for (; first + reduction_lanes <= last; first += reduction_lanes) {
    HWY_UNROLL(16)
    for (int v = 0; v < vectors; ++v) {
      lanes[v] = Fold::fold(lanes[v], term(first + v * lanes_of<T>, whole));
    }
  }
  HWY_UNROLL(16)
  for (int v = 0; v < vectors; ++v, first += lanes_of<T>) {
    if (first + lanes_of<T> <= last) {
      lanes[v] = Fold::fold(lanes[v], term(first, whole));
    } else if (first < last) {
      const PartVector<T> part(last - first);
      lanes[v] = Fold::fold(lanes[v], part.pad(term(first, part), Fold::identity));
    }
  }
  HWY_UNROLL(4)
  for (int half = vectors / 2; half > 0; half /= 2) {
    HWY_UNROLL(8)
    for (int v = 0; v < half; ++v) {
      lanes[v] = Fold::fold(lanes[v], lanes[v + half]);
    }
  }
  return fold_lanes<Fold>(hn::ScalableTag<T>(), lanes[0]);
}

/// Reduces a row of at most one block.
template <class Fold, class T>
HWY_NOINLINE T fold_block(const T* x, std::int64_t length) {
  return fold_terms<Fold, T>(0, length,
                             [x](std::int64_t i, auto part) HWY_ATTR { return part.load(x + i); });
}

/// Reduces a row of any length on the calling thread.
template <class Fold, class T>
T fold_row(const T* x, std::int64_t length) {
  if (length <= reduction_block) {
    return fold_block<Fold>(x, length);
  }
  // Rows of up to 2^17 elements, such as a vocabulary, need no allocation.
  SmallVector<T, 256> results;
  for (std::int64_t first = 0; first < length; first += reduction_block) {
    results.push_back(fold_block<Fold>(x + first, std::min(reduction_block, length - first)));
  }
  return fold_row<Fold>(results.data(), std::ssize(results));
}

/// The same for a row that is never stored, whose vector at `i` is `term(i, part)`.
template <class Fold, class T, class Term>
HWY_INLINE T fold_row_of(std::int64_t length, const Term& term) {
  if (length <= reduction_block) {
    return fold_terms<Fold, T>(0, length, term);
  }
  SmallVector<T, 256> results;
  for (std::int64_t first = 0; first < length; first += reduction_block) {
    results.push_back(fold_terms<Fold, T>(first, std::min(first + reduction_block, length), term));
  }
  return fold_row<Fold>(results.data(), std::ssize(results));
}

/// Folds the `N` vectors of `terms(i, part)` into `lanes[n] + i`, for `i` in `[0, count)`. Each of
/// `lanes` has room for a whole last vector.
template <class Fold, class T, std::size_t N, class Terms>
HWY_INLINE void fold_run(std::array<T*, N> lanes, std::int64_t count, const Terms& terms) {
  for_each_vector<T>(count, [&](std::int64_t i, auto part) HWY_ATTR {
    const WholeVector<T> whole;
    const std::array<VectorOf<T>, N> values = terms(i, part);
    HWY_UNROLL(2)
    for (std::size_t n = 0; n < N; ++n) {
      const VectorOf<T> value = part.pad(values[n], Fold::identity);
      whole.store(Fold::fold(whole.load(lanes[n] + i), value), lanes[n] + i);
    }
  });
}

/// Folds `live` lanes of `width` columns by halves, onto the first.
template <class Fold, class T>
HWY_NOINLINE void fold_column_lanes(T* lanes, std::int64_t live, std::int64_t width) {
  for (std::int64_t half = reduction_lanes / 2; half > 0; half /= 2) {
    if (live > half) {
      const T* upper = lanes + half * width;
      fold_run<Fold>(std::array{lanes}, (live - half) * width,
                     [upper](std::int64_t i, auto part)
                         HWY_ATTR { return std::array{part.load(upper + i)}; });
      live = half;
    }
  }
}

/// Reduces one block of columns. The lanes are rows of `scratch`, so that the input is read in
/// runs, as it lies in memory.
template <class Fold, class T, std::size_t N, class Terms>
void fold_column_block(const ColumnBlock& block, const Terms terms, T* scratch,
                       const std::array<void*, N>& out) {
  const std::int64_t width = block.width;
  const std::int64_t live = std::clamp<std::int64_t>(block.rows, 1, reduction_lanes);
  const std::int64_t room = round_up(live * width, lanes_of<T>) + lanes_of<T>;
  for (std::int64_t i = 0; i < room * std::int64_t{N}; i += lanes_of<T>) {
    WholeVector<T>().store(splat<T>(Fold::identity), scratch + i);
  }
  const std::int64_t run_rows = rows_in_run(block.row_stride);
  for (std::int64_t row = 0; row < block.rows; row += run_rows) {
    std::array<T*, N> lanes;
    for (std::size_t n = 0; n < N; ++n) {
      lanes[n] = scratch + n * room + row % reduction_lanes * width;
    }
    const std::int64_t offset = block.offset + row * block.row_stride;
    fold_run<Fold>(lanes, std::min(run_rows, block.rows - row) * width,
                   [terms, offset, column = block.column](std::int64_t i, auto part)
                       HWY_ATTR { return terms(offset + i, column + i, part); });
  }
  for (std::size_t n = 0; n < N; ++n) {
    fold_column_lanes<Fold>(scratch + n * room, live, width);
    std::copy_n(scratch + n * room, width, static_cast<T*>(out[n]) + block.result);
  }
}

/// Makes `N` reductions in one pass, on all threads. `terms(offset, column, part)` gives their
/// vectors at `offset` in the input; `column` runs on through the `rows_in_run` rows of a run.
template <class Fold, class T, std::size_t N, class Terms>
void fold_columns(const ReductionExtents& extents, const std::array<void*, N>& out,
                  const Terms& terms) {
  const BlockResults results(dtype_of<T>(), extents, out);
  std::array<void*, N> destinations;
  for (std::size_t n = 0; n < N; ++n) {
    destinations[n] = results.data(n);
  }
  for_each_column_block(extents, N * sizeof(T), [&](const ColumnBlock& block, void* scratch) {
    fold_column_block<Fold>(block, terms, static_cast<T*>(scratch), destinations);
  });
  results.finish(Fold::reduction);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
