#include "glueball/kernels/gemm/block.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "glueball/base/dims.h"
#include "glueball/base/memory.h"
#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/gemm/block.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::gemm::HWY_NAMESPACE {
namespace {

using namespace kernels::HWY_NAMESPACE;

// A tile's sums, one row of the panel and one element of the left operand fill the registers:
// 6 * 4 + 4 + 1 of 32, or 6 * 2 + 2 + 1 of 16.
constexpr int panel_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// Two multiply-add units with a latency of four cycles need this many independent chains. Tiles
// of one vector or of few rows grow the other way to have them.
constexpr int busy_chains = 8;

// Steps along the depth between two bursts of prefetches: about the time that one takes from L3.
constexpr std::int64_t prefetch_run = 8;

template <class T>
constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
constexpr std::int64_t panel_width = lanes<T> * std::int64_t{panel_vectors};

template <class D, class T>
HWY_INLINE void finish(D d, hn::Vec<D> sum, bool accumulate, T* out) {
  hn::StoreU(accumulate ? hn::Add(hn::LoadU(d, out), sum) : sum, d, out);
}

/// Stores or adds `count` sums, the tail in ever narrower vectors.
template <class D, class T>
HWY_INLINE void finish_run(D d, const T* sums, std::int64_t count, bool accumulate, T* out) {
  constexpr std::int64_t step = hn::MaxLanes(D());
  std::int64_t i = 0;
  for (; i + step <= count; i += step) {
    finish(d, hn::LoadU(d, sums + i), accumulate, out + i);
  }
  if constexpr (step > 1) {
    finish_run(hn::Half<D>(), sums + i, count - i, accumulate, out + i);
  }
}

/// Memory that a tile prefetches, `step` bytes of it for each step along the depth.
struct Prefetch {
  std::uintptr_t address;
  std::int64_t step;

  /// Asks for one cache line, and moves on by so many steps.
  HWY_INLINE void advance(std::int64_t steps) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end, unlike a pointer.
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    address += steps * step;
  }
};

template <class T>
HWY_INLINE Prefetch prefetch_of(const Lookahead<T>& ahead, std::int64_t row) {
  constexpr std::int64_t size = sizeof(T);
  return {
      reinterpret_cast<std::uintptr_t>(ahead.data) + (row + ahead.lead) * ahead.row_stride * size,
      ahead.depth_stride * size};
}

template <int vectors, class T>
HWY_INLINE void prefetch_row(const T* row) {
#pragma GCC unroll 8
  for (std::int64_t j = 0; j < vectors * lanes<T>; j += block_alignment / sizeof(T)) {
    __builtin_prefetch(row + j);
  }
}

/// The access to the last vector of a tile's rows, of which `columns` lanes or more exist.
template <class T>
HWY_INLINE auto last_vector(std::int64_t columns) {
  if constexpr (has_masked_access) {
    return PartVector<T>(std::min(columns, lanes<T>));
  } else {
    return WholeVector<T>();
  }
}

/// Runs the block's chain on a tile. The few short tiles go by way of memory, since a copy of the
/// chain's code for each height would take most of this file's time to compile.
template <int rows, int vectors, class Last>
HWY_INLINE void chain_tile(const Block<float>& block, const std::int64_t* offsets,
                           std::int64_t column, Tile<float, rows, vectors, Last>& tile) {
  if constexpr (rows >= tile_rows) {
    apply_chain(block.finish + column, offsets, tile);
  } else {
    constexpr std::int64_t width = vectors * lanes<float>;
    HWY_ALIGN float sums[rows * width];
    tile.map([&](VectorOf<float> sum, int i, int j) HWY_ATTR {
      WholeVector<float>().store(sum, sums + i * width + j * lanes<float>);
      return sum;
    });
    run_chain_on_rows(block.finish + column, offsets, sums, width, rows,
                      std::min(width, block.columns - column));
  }
}

template <class T, class AnyTile>
HWY_INLINE void finish_tile(const Block<T>& block, std::int64_t row, std::int64_t column,
                            AnyTile& tile) {
  const std::int64_t* const offsets = block.out_offsets + row;
  if (block.accumulate) {
    tile.add(block.out + column, offsets);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (block.finish.chain != nullptr) {
      chain_tile(block, offsets, column, tile);
      return;
    }
  }
  tile.store(block.out + column, offsets);
}

/// One step along the depth: element `offset` of each left row, times a row of the panels.
template <class T, int rows, int vectors, class Last>
HWY_INLINE void add_step(const T* const* left, std::int64_t offset, const T* right,
                         std::int64_t panel_stride, Tile<T, rows, vectors, Last>& tile) {
  VectorOf<T> factors[vectors];
#pragma GCC unroll 8
  for (int j = 0; j < vectors; ++j) {
    const T* panel_row = right + j / panel_vectors * panel_stride;
    factors[j] = WholeVector<T>().load(panel_row + j % panel_vectors * lanes<T>);
  }
  tile.map([&](VectorOf<T> sum, int i, int j)
               HWY_ATTR { return hn::MulAdd(splat(left[i][offset]), factors[j], sum); });
}

/// Takes the steps at the offsets from `first` to `last`, a whole number of runs. A narrow tile is
/// bound by the count of its instructions, so this reads no table and prefetches once a run.
template <class T, class AnyTile>
HWY_INLINE void add_dense_runs(const T* const* left, std::int64_t first, std::int64_t last,
                               const T*& right, Prefetch& prefetch, AnyTile& tile) {
  while (first != last) {
    prefetch.advance(prefetch_run);
    const std::int64_t stop = first + prefetch_run;
    // Unrolled, the sums would not stay in sixteen registers.
#pragma GCC unroll 1
    for (; first != stop; ++first) {
      add_step(left, first, right, 0, tile);
      right += panel_width<T>;
    }
  }
}

/// The micro-kernel: the tile whose corner is at `row` and at the start of `panel`.
template <int rows, int vectors, class T>
HWY_INLINE void multiply_tile(const Block<T>& block, std::int64_t row, std::int64_t panel,
                              Prefetch prefetch) {
  const T* left[rows];
#pragma GCC unroll 8
  for (int i = 0; i < rows; ++i) {
    left[i] = block.left + block.row_offsets[row + i];
  }
  const std::int64_t column = panel * panel_width<T>;
  const auto last = last_vector<T>(block.columns - column - (vectors - 1) * lanes<T>);
  Tile<T, rows, vectors, std::remove_const_t<decltype(last)>> tile(last);
  const T* right = block.right.data + panel * block.right.stride;
  const std::int64_t* offset = block.depth_offsets;
  const std::int64_t* const end = offset + block.depth;
  const std::int64_t pitch = block.right.pitch;
  // The first steps go in short runs, each of which asks for a row of what `finish_tile` touches.
  // A tile too shallow for that would be done before the answers came, and asks for the one below.
  const bool fetches = rows == tile_rows && block.touched != nullptr;
  const bool shallow = block.depth < tile_rows * prefetch_run;
  if (fetches && shallow && row + rows + rows <= block.rows) {
#pragma GCC unroll 8
    for (int i = 0; i < rows; ++i) {
      prefetch_row<vectors>(block.touched + block.out_offsets[row + rows + i] + column);
    }
  }
  const bool dense = panel_vectors == 2 && rows == tile_rows && vectors == 2 && block.dense_depth &&
                     pitch == panel_width<T> &&
                     prefetch.step * prefetch_run <= std::int64_t{block_alignment};
  int fetched = fetches && !shallow ? 0 : rows;
  do {
    const std::int64_t* stop = end;
    if (fetched < rows) {
      prefetch_row<vectors>(block.touched + block.out_offsets[row + fetched++] + column);
      stop = offset + prefetch_run;
    }
    if (dense) {
      const std::int64_t steps = (stop - offset) / prefetch_run * prefetch_run;
      add_dense_runs(left, *offset, *offset + steps, right, prefetch, tile);
      offset += steps;
      if (offset == stop) {
        continue;
      }
    }
    do {
      add_step(left, *offset, right, block.right.stride, tile);
      if constexpr (rows == tile_rows) {
        prefetch.advance(1);
      }
      right += pitch;
    } while (++offset != stop);
  } while (offset != end);
  finish_tile(block, row, column, tile);
}

/// Covers whole tiles. A tile's rows stay in L1 while the panels stream past them from L2.
template <int rows, int vectors, class T>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const Block<T>& block, Range row_range, Range panels) {
  // Each row of tiles fetches its share of the next panels, so the memory bus is never idle.
  const std::int64_t row_bytes = block.right.pitch * sizeof(T);
  const bool fetch = rows == tile_rows && block.upcoming != nullptr;
  const std::int64_t step = fetch ? ceil_div(row_bytes, row_range.count / rows) : 0;
  const std::int64_t panel_bytes = fetch ? block.right.stride * sizeof(T) : 0;
  auto share = reinterpret_cast<std::uintptr_t>(fetch ? block.upcoming : block.left);
  for (std::int64_t row = row_range.first; row < row_range.first + row_range.count; row += rows) {
    for (std::int64_t panel = panels.first; panel < panels.first + panels.count;
         panel += ceil_div(vectors, panel_vectors)) {
      Prefetch prefetch = {share + panel * panel_bytes, step};
      if (panel < std::ssize(block.lookaheads) && block.lookaheads[panel].data != nullptr) {
        prefetch = prefetch_of(block.lookaheads[panel], row);
      }
      multiply_tile<rows, vectors>(block, row, panel, prefetch);
    }
    share += step * block.depth;
  }
}

/// Covers a range of at most `rows` rows with one row of tiles.
template <int rows, int vectors, class T>
void multiply_few_rows(const Block<T>& block, Range row_range, Range panels) {
  if (row_range.count < rows) {
    if constexpr (rows > 1) {
      multiply_few_rows<rows - 1, vectors>(block, row_range, panels);
    }
    return;
  }
  constexpr int together = busy_chains / (rows * panel_vectors);
  if constexpr (vectors == panel_vectors && together > 1) {
    const std::int64_t wide = panels.count / together * together;
    multiply_tiles<rows, together * vectors>(block, row_range, {panels.first, wide});
    panels = {panels.first + wide, panels.count - wide};
  }
  multiply_tiles<rows, vectors>(block, row_range, panels);
}

/// Covers all rows of panels that are `vectors` wide.
template <int vectors, class T>
void multiply_panels(const Block<T>& block, Range panels) {
  constexpr int rows = vectors == 1 ? busy_chains : tile_rows;
  std::int64_t whole = block.rows / rows * rows;
  // Two tiles of middling height are faster than a full one and a sliver.
  const bool sliver = whole > 0 && block.rows > whole && block.rows - whole <= rows / 2;
  whole -= sliver ? rows : 0;
  if (whole > 0) {
    multiply_tiles<rows, vectors>(block, {0, whole}, panels);
  }
  const std::int64_t rest = block.rows - whole;
  const std::int64_t half = sliver ? rest / 2 : 0;
  if (sliver) {
    multiply_few_rows<rows - 1, vectors>(block, {whole, half}, panels);
  }
  if (rest > 0) {
    multiply_few_rows<rows - 1, vectors>(block, {whole + half, rest - half}, panels);
  }
}

/// Covers one panel of at most `vectors` vectors. Without masks it writes the last vector whole.
template <int vectors, class T>
void multiply_narrow_panel(const Block<T>& block, std::int64_t panel, std::int64_t columns) {
  if constexpr (vectors > 1) {
    if (columns <= (vectors - 1) * lanes<T>) {
      multiply_narrow_panel<vectors - 1>(block, panel, columns);
      return;
    }
  }
  multiply_panels<vectors>(block, {panel, 1});
}

/// Finishes rows whose sums, from `column` on, lie in a buffer as wide as a panel.
template <class T>
void finish_buffered(const Block<T>& block, Range rows, std::int64_t column, T* sums) {
  const std::int64_t columns = block.columns - column;
  const std::int64_t* const offsets = block.out_offsets + rows.first;
  const bool chained = block.finish.chain != nullptr;
  for (std::int64_t i = 0; i < rows.count && (!chained || block.accumulate); ++i) {
    T* const row = sums + i * panel_width<T>;
    T* const out = block.out + offsets[i] + column;
    finish_run(hn::ScalableTag<T>(), chained ? out : row, columns, block.accumulate,
               chained ? row : out);
  }
  if constexpr (std::is_same_v<T, float>) {
    if (chained) {
      run_chain_on_rows(block.finish + column, offsets, sums, panel_width<T>, rows.count, columns);
    }
  }
}

/// Covers a panel that ends inside a vector, by way of a buffer that has room for the whole of it.
template <class T>
void multiply_ragged_panel(const Block<T>& block, std::int64_t panel, std::int64_t columns) {
  constexpr std::int64_t rows = tile_rows * busy_chains;
  HWY_ALIGN T sums[rows * panel_width<T>];
  std::array<std::int64_t, rows> sum_offsets;
  list_offsets({{rows, panel_width<T>}}, {0, std::min(rows, block.rows)}, sum_offsets.data());
  Block<T> part = block;
  part.right.data += panel * block.right.stride;
  part.out = sums;
  part.out_offsets = sum_offsets.data();
  part.accumulate = false;
  part.upcoming = nullptr;
  part.lookaheads = {};
  part.finish = {};
  part.touched = nullptr;
  for (std::int64_t row = 0; row < block.rows; row += rows) {
    part.rows = std::min(rows, block.rows - row);
    part.row_offsets = block.row_offsets + row;
    multiply_narrow_panel<panel_vectors>(part, 0, columns);
    finish_buffered(block, {row, part.rows}, panel * panel_width<T>, sums);
  }
}

template <class T>
void multiply(const Block<T>& block) {
  const std::int64_t panels = block.columns / panel_width<T>;
  const std::int64_t rest = block.columns % panel_width<T>;
  if (panels > 0) {
    multiply_panels<panel_vectors>(block, {0, panels});
  }
  if (!has_masked_access && rest % lanes<T> != 0) {
    multiply_ragged_panel(block, panels, rest);
  } else if (rest > 0) {
    multiply_narrow_panel<panel_vectors>(block, panels, rest);
  }
}

/// Covers `rows` rows from `column` on, the tail in ever narrower vectors.
template <int rows, class D, class T>
HWY_INLINE void multiply_depthwise_rows(D d, const Block<T>& block, std::int64_t row,
                                        std::int64_t column) {
  constexpr std::int64_t step = hn::MaxLanes(D());
  for (; column + step <= block.columns; column += step) {
    const T* left[rows];
    hn::Vec<D> sums[rows];
#pragma GCC unroll 9
    for (int i = 0; i < rows; ++i) {
      left[i] = block.left + block.row_offsets[row + i] + column;
      sums[i] = hn::Zero(d);
    }
    for (std::int64_t k = 0; k < block.depth; ++k) {
      const auto factor = hn::LoadU(d, block.right.data + k * block.right.pitch + column);
#pragma GCC unroll 9
      for (int i = 0; i < rows; ++i) {
        sums[i] = hn::MulAdd(hn::LoadU(d, left[i] + block.depth_offsets[k]), factor, sums[i]);
      }
    }
#pragma GCC unroll 9
    for (int i = 0; i < rows; ++i) {
      finish(d, sums[i], block.accumulate, block.out + block.out_offsets[row + i] + column);
    }
  }
  if constexpr (step > 1) {
    multiply_depthwise_rows<rows>(hn::Half<D>(), block, row, column);
  }
}

template <class T>
void multiply_depthwise(const Block<T>& shared) {
  // A copy that the stores cannot alias stays in registers.
  const Block<T> block = shared;
  const hn::ScalableTag<T> d;
  std::int64_t row = 0;
  // A weight's gradient has 9, 25 or 49 rows, and a row left over would take as long as eight.
  if (block.rows > busy_chains && block.rows % busy_chains == 1) {
    multiply_depthwise_rows<busy_chains + 1>(d, block, row, 0);
    row += busy_chains + 1;
  }
  for (; row + busy_chains <= block.rows; row += busy_chains) {
    multiply_depthwise_rows<busy_chains>(d, block, row, 0);
  }
  for (; row < block.rows; ++row) {
    multiply_depthwise_rows<1>(d, block, row, 0);
  }
}

template <class T>
void add(const T* part, T* total, std::int64_t count) {
  finish_run(hn::ScalableTag<T>(), part, count, true, total);
}

template <class T>
void sum_grid(const T* parts, Offsets outer, Offsets inner, T* total, std::int64_t count) {
  for_each_vector<T>(count, [&](std::int64_t i, auto part) HWY_ATTR {
    VectorOf<T> sum = splat<T>(0);
    for (const std::int64_t line : outer) {
      for (const std::int64_t offset : inner) {
        sum = hn::Add(sum, WholeVector<T>().load(parts + line + offset + i));
      }
    }
    part.store(sum, total + i);
  });
}

template <class T>
constexpr BlockKernels<T> table = {lanes<T>, panel_width<T>, multiply<T>, multiply_depthwise<T>,
                                   add<T>,   sum_grid<T>};

const BlockKernels<float>* float_kernels() { return &table<float>; }
const BlockKernels<double>* double_kernels() { return &table<double>; }

}  // namespace
}  // namespace glueball::kernels::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::gemm {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const BlockKernels<float>& block_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const BlockKernels<double>& block_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace glueball::kernels::gemm
#endif
