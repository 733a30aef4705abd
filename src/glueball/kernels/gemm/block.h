#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "glueball/kernels/elementwise/chain.h"

namespace glueball::kernels::gemm {

/// The rows of the micro-kernel's tile.
inline constexpr int tile_rows = 6;

/// The longest chain of multiply-adds. A change to it changes results.
inline constexpr std::int64_t most_depth = 384;

/// A right operand as the micro-kernel reads it: in panels of `BlockKernels::panel_width` columns,
/// whose rows can be read up to a whole number of vectors.
template <class T>
struct Panels {
  const T* data = nullptr;
  /// Elements from one row of a panel to the next.
  std::int64_t pitch = 0;
  /// Elements from one panel to the next.
  std::int64_t stride = 0;
};

/// Memory to prefetch. At step `k` along the depth, the tile whose first row is `i` asks for
/// element `(i + lead) * row_stride + k * depth_stride`, which need not exist.
template <class T>
struct Lookahead {
  /// Null for none.
  const T* data = nullptr;
  std::int64_t lead = 0;
  std::int64_t row_stride = 0;
  std::int64_t depth_stride = 0;
};

/// A part of a product that fits in cache. Each output is one chain of multiply-adds from zero
/// along the depth, whichever tile and lane it falls in.
template <class T>
struct Block {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  /// The left operand's element `(i, k)` is `left[row_offsets[i] + depth_offsets[k]]`.
  const T* left = nullptr;
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* depth_offsets = nullptr;
  Panels<T> right;
  /// Row `i` of the result starts at `out + out_offsets[i]`.
  T* out = nullptr;
  const std::int64_t* out_offsets = nullptr;
  /// Whether each finished chain is added to the output, instead of replacing it.
  bool accumulate = false;
  /// The panels of the next block, to be fetched into cache during this one. It may be null.
  const T* upcoming = nullptr;
  /// Where `out` stands in a chain, if there is one that takes the results in its place.
  ChainPosition finish;
  /// An array laid out like `out` that the tiles will touch first, and that is worth prefetching.
  const T* touched = nullptr;
  /// What the tiles of the first and the second panel prefetch in place of `upcoming`.
  std::array<Lookahead<T>, 2> lookaheads = {};
  /// Whether `depth_offsets` is known to count up by one.
  bool dense_depth = false;
};

/// A list of offsets, in elements.
using Offsets = std::span<const std::int64_t>;

/// The SIMD code of one target, and the sizes that it sets.
template <class T>
struct BlockKernels {
  std::int64_t lanes = 0;
  std::int64_t panel_width = 0;
  /// Computes a block whose extents are all positive.
  void (*multiply)(const Block<T>&) = nullptr;
  /// The same, but column `j` reads the left operand `j` elements further on. The right operand is
  /// a single panel of any width.
  void (*multiply_depthwise)(const Block<T>&) = nullptr;
  /// Adds `count` elements of `part` to those of `total`.
  void (*add)(const T* part, T* total, std::int64_t count) = nullptr;
  /// Sets `count` elements of `total` to the sum, in order, of the arrays at each
  /// `parts + outer[i] + inner[j]`. Those can be read up to a vector past their end.
  void (*sum_grid)(const T* parts, Offsets outer, Offsets inner, T* total,
                   std::int64_t count) = nullptr;
};

/// The current target's kernels.
template <class T>
const BlockKernels<T>& block_kernels();

template <>
const BlockKernels<float>& block_kernels();
template <>
const BlockKernels<double>& block_kernels();

}  // namespace glueball::kernels::gemm
