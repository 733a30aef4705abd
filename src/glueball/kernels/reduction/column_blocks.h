#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "glueball/base/dims.h"
#include "glueball/base/function_ref.h"
#include "glueball/base/memory.h"
#include "glueball/kernels/reduction/reduce.h"

namespace glueball::kernels {

/// The fewest elements that are worth handing to another thread.
inline constexpr std::int64_t reduction_grain = 1 << 15;

/// The most elements in a run: long enough for the prefetcher, with its lanes still in L1.
inline constexpr std::int64_t longest_run = 512;

/// The blocks in a sequence of `length` elements. An empty sequence is one empty block.
constexpr std::int64_t count_blocks(std::int64_t length) {
  return std::max<std::int64_t>(ceil_div(length, reduction_block), 1);
}

/// How many rows of `inner` columns are read as one run, so that narrow rows fill whole vectors.
constexpr std::int64_t rows_in_run(std::int64_t inner) {
  const std::int64_t fitting = std::clamp<std::int64_t>(longest_run / inner, 1, reduction_lanes);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(fitting)));
}

/// One block of the sequences in up to `longest_run` adjacent columns.
struct ColumnBlock {
  /// Where it starts in the input.
  std::int64_t offset;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t column;
  std::int64_t width;
  /// Where its results go among the `BlockResults`.
  std::int64_t result;
};

/// Calls `task(block, scratch)` for every block in parallel. The scratch holds the block's lanes
/// and two more vectors, at `element_bytes` an element.
void for_each_column_block(const ReductionExtents& extents, std::size_t element_bytes,
                           FunctionRef<void(const ColumnBlock&, void*)> task);

/// An `(outer, blocks, inner)` array for each of `outputs`, which is that output if one block
/// covers the length.
class BlockResults {
 public:
  BlockResults(DType dtype, const ReductionExtents& extents, std::span<void* const> outputs);

  /// The array for output `n`.
  void* data(std::size_t n) const;

  /// Reduces the arrays to the outputs.
  void finish(Reduction reduction) const;

 private:
  DType dtype_;
  ReductionExtents extents_;
  std::span<void* const> outputs_;
  Buffer buffer_;
};

}  // namespace glueball::kernels
