#include "glueball/kernels/gemm/product.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <type_traits>

#include "glueball/base/memory.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/dots.h"
#include "glueball/kernels/gemm/rearrange.h"
#include "glueball/kernels/gemm/schedule.h"

namespace glueball::kernels::gemm {
namespace {

// With `most_depth` this fixes the order of every sum: a change to it changes results.
constexpr std::int64_t depth_unit = 16;

// A block of the right operand and one of the result share the smallest L2 in use, 512 KiB, with
// the next block and the rows that pass through.
constexpr std::int64_t right_block_bytes = 192 << 10;
constexpr std::int64_t out_block_bytes = 128 << 10;
constexpr std::int64_t least_rows = 16 * tile_rows;
constexpr std::int64_t most_rows = 136 * tile_rows;

// Rows of a transposed left operand that are turned round at a time: three cache lines of floats.
constexpr std::int64_t turned_rows = 8 * tile_rows;

// A block of whole rows has a much cheaper epilogue, which is worth this much more of the cache.
constexpr std::int64_t whole_rows_bytes = 256 << 10;

// A transposed left operand is dear to read, so each reading serves this many vectors of columns.
// The right operand is read as seldom as can be, too: a task's result may then outgrow the cache.
constexpr std::int64_t transposed_vectors = 16;
constexpr std::int64_t transposed_out_bytes = 512 << 10;

// Rows more than this many panels apart are worth a copy. They fall into so few sets of a cache
// that they evict one another, and a narrower tile has less arithmetic to hide the misses behind.
constexpr std::int64_t far_panels = 8;

/// Whether the rows of a tile lie side by side, with a new cache line for each step along the
/// depth.
template <class T>
bool is_transposed(const Matrix<T>& left) {
  return left.rows.back().stride == 1 && left.rows.back().extent > 1 &&
         std::abs(left.columns.back().stride) * sizeof(T) >= block_alignment;
}

Cut depth_blocks(Range depth) { return Cut::at_most(most_depth, depth.count, depth_unit); }

/// How a product is cut into blocks. A task is one block of the result, over the whole depth.
struct Blocking {
  Cut rows;
  Cut depth;
  Cut columns;
  std::int64_t first_depth = 0;
  /// Whether neighbouring tasks, which a thread runs in turn, share their rows or their columns.
  bool by_rows = false;

  std::int64_t tasks() const { return rows.count * columns.count; }

  Range rows_of(std::int64_t task) const {
    return rows[by_rows ? task / columns.count : task % rows.count];
  }
  Range columns_of(std::int64_t task) const {
    return columns[by_rows ? task % columns.count : task / rows.count];
  }
};

/// Whether the units of `cut` can be shared out so that no thread has a fifth more than is fair.
bool shares_evenly(const Cut& cut, int threads) {
  const Cut shares = {cut.extent, cut.unit, threads};
  std::int64_t largest = 0;
  for (int i = 0; i < threads; ++i) {
    largest = std::max(largest, shares[i].count);
  }
  return 5 * largest * threads < 6 * cut.extent;
}

/// Sets the largest blocks that suit the cache.
template <class T>
void fit_to_cache(const Product<T>& product, const BlockKernels<T>& kernels, Blocking& blocking) {
  constexpr std::int64_t size = sizeof(T);
  const std::int64_t width = product.right.columns[0].extent;
  const std::int64_t column_bytes = std::max(depth_unit, blocking.depth.longest()) * size;
  // Nothing prefetches the first block, so where there must be several they are half the size.
  std::int64_t most_columns =
      width * column_bytes <= whole_rows_bytes ? width : right_block_bytes / column_bytes / 2;
  std::int64_t out_bytes = out_block_bytes;
  if (is_transposed(product.left) && !product.depthwise) {
    most_columns = std::max(most_columns, transposed_vectors * kernels.lanes);
    out_bytes = transposed_out_bytes;
  }
  blocking.columns = Cut::at_most(most_columns, width, kernels.panel_width);
  const std::int64_t rows = out_bytes / size / blocking.columns.longest();
  blocking.rows = Cut::at_most(std::clamp(rows, least_rows, most_rows),
                               extent_of(product.left.rows), tile_rows);
}

template <class T>
Blocking choose_blocking(const Product<T>& product, Range depth, const BlockKernels<T>& kernels,
                         int threads) {
  Blocking blocking = {.depth = depth_blocks(depth), .first_depth = depth.first};
  fit_to_cache(product, kernels, blocking);
  Cut& rows = blocking.rows;
  Cut& columns = blocking.columns;
  const std::int64_t width = columns.extent;
  // Threads that share out the rows each read all of the right operand, but find the rows in their
  // own cache, where the layer before left them, and leave them there for the next.
  blocking.by_rows = rows.extent > depth.count * width / (depth.count + width);
  if (threads > 1 && !shares_evenly(blocking.by_rows ? rows : columns, threads) &&
      shares_evenly(blocking.by_rows ? columns : rows, threads)) {
    blocking.by_rows = !blocking.by_rows;
  }
  Cut& major = blocking.by_rows ? rows : columns;
  Cut& minor = blocking.by_rows ? columns : rows;
  while (!balanced(major.count, threads) && major.divisible()) {
    ++major.count;
  }
  while (!balanced(blocking.tasks(), threads) && minor.divisible()) {
    ++minor.count;
  }
  return blocking;
}

/// The epilogue's chain, if the micro-kernel can run it: each column must stay in one channel.
template <class T>
ChainPosition chain_of(const Product<T>& product, Range depth) {
  const Chain* chain = product.epilogue.chain();
  if (!std::is_same_v<T, float> || chain == nullptr || product.depthwise || depth.count == 0) {
    return {};
  }
  if (chain->channels == 0) {
    return {chain, product.first};
  }
  const Axis rows = product.out_rows[0];
  const std::int64_t channel = product.first % chain->channels;
  const bool fits = (rows.extent == 1 || rows.stride % chain->channels == 0) &&
                    channel + product.right.columns[0].extent <= chain->channels;
  return fits ? ChainPosition{chain, product.first, channel} : ChainPosition{};
}

/// Computes one block of the result.
template <class T>
class Task {
 public:
  Task(const Product<T>& product, const BlockKernels<T>& kernels, const Blocking& blocking,
       ChainPosition finish, std::int64_t index)
      : product_(product),
        kernels_(kernels),
        blocking_(blocking),
        finish_(finish),
        index_(index),
        rows_(blocking.rows_of(index)),
        columns_(blocking.columns_of(index)) {
    list_offsets(product.left.rows, rows_, row_offsets_.data());
    list_offsets(product.out_rows, rows_, out_offsets_.data());
  }

  void run() {
    T* out = product_.out + product_.first + columns_.first;
    if (blocking_.depth.extent == 0) {
      for (std::int64_t i = 0; i < rows_.count; ++i) {
        std::fill_n(out + out_offsets_[i], columns_.count, T{0});
      }
    } else {
      for (std::int64_t i = 0; i < blocking_.depth.count; ++i) {
        const Range depth = blocking_.depth[i];
        add_block({blocking_.first_depth + depth.first, depth.count}, out);
      }
    }
    if (product_.epilogue && finish_.chain == nullptr) {
      product_.epilogue({.first = out + out_offsets_[0] - product_.out,
                         .columns = columns_.count,
                         .rows = rows_.count,
                         .pitch = std::max(product_.out_rows[0].stride, columns_.count)});
    }
  }

 private:
  void add_block(Range depth, T* out) {
    list_offsets(product_.left.columns, depth, depth_offsets_.data());
    Block<T> block = {.rows = rows_.count,
                      .depth = depth.count,
                      .columns = columns_.count,
                      .left = product_.left.data,
                      .row_offsets = row_offsets_.data(),
                      .depth_offsets = depth_offsets_.data(),
                      .right = product_.packed,
                      .out = out,
                      .out_offsets = out_offsets_.data(),
                      .accumulate = depth.first > blocking_.first_depth};
    if (is_last(depth)) {
      block.finish = finish_ + columns_.first;
    }
    block.touched = first_touched(block);
    block.dense_depth = product_.left.columns.size() == 1 && product_.left.columns[0].stride == 1;
    block.lookaheads[0] = left_lookahead(depth);
    if (product_.depthwise) {
      block.left += columns_.first;
      block.right.data += depth.first * block.right.pitch + columns_.first;
      kernels_.multiply_depthwise(block);
      return;
    }
    if (product_.packed.data != nullptr) {
      block.right.data = packed_at(depth.first, columns_.first);
      block.upcoming = packed_after(depth);
    } else {
      block.right = right_reads_in_place() ? right_in_place(depth) : pack_right(depth);
      block.lookaheads[1] = right_lookahead(depth);
    }
    if (left_needs_turning()) {
      multiply_turned(block);
    } else {
      kernels_.multiply(block);
    }
  }

  /// The array that a block's tiles have to fetch when they finish, if there is one.
  static const T* first_touched(const Block<T>& block) {
    if constexpr (std::is_same_v<T, float>) {
      if (const Chain* chain = block.finish.chain) {
        return chain->first_array() + block.finish.element;
      }
    }
    return block.accumulate ? nullptr : block.out;
  }

  /// The rows that follow a tile's, where the processor would not foresee them in time.
  Lookahead<T> left_lookahead(Range depth) const {
    const Matrix<T>& left = product_.left;
    if (left.rows.size() > 1 || left.columns.size() > 1) {
      return {};
    }
    const T* corner = left.data + row_offsets_[0] + depth_offsets_[0];
    const std::int64_t step = left.columns[0].stride;
    if (is_transposed(left)) {
      return {corner, left_needs_turning() ? turned_rows : turned_rows / 2, 1, step};
    }
    // This task is the first to read its rows, and reads them whole and in order.
    if (blocking_.columns.count == 1 && step == 1 && left.rows[0].stride == depth.count) {
      return {corner, tile_rows, depth.count, tile_rows};
    }
    return {};
  }

  /// The next block of a right operand that is not packed, shared out among the rows of tiles.
  Lookahead<T> right_lookahead(Range depth) const {
    const Matrix<T>& right = product_.right;
    if (is_last(depth) || right.rows.size() > 1 || right.columns[0].stride != 1) {
      return {};
    }
    const std::int64_t pitch = right.rows[0].stride;
    return {right.data + (depth.first + depth.count) * pitch + columns_.first, 0,
            ceil_div(columns_.count, rows_.count), pitch};
  }

  bool is_last(Range depth) const {
    return depth.first + depth.count == blocking_.first_depth + blocking_.depth.extent;
  }

  const T* packed_at(std::int64_t row, std::int64_t column) const {
    const Panels<T>& packed = product_.packed;
    return packed.data + column / kernels_.panel_width * packed.stride + row * packed.pitch;
  }

  /// The block that this thread is likely to need next, unless there is only one.
  const T* packed_after(Range depth) const {
    if (!is_last(depth)) {
      return packed_at(depth.first + depth.count, columns_.first);
    }
    if (blocking_.depth.count * blocking_.columns.count == 1) {
      return nullptr;
    }
    return packed_at(blocking_.first_depth,
                     blocking_.columns_of((index_ + 1) % blocking_.tasks()).first);
  }

  /// Packing gains nothing for a matrix that is narrow, or is read only once or twice.
  bool right_reads_in_place() const {
    const Matrix<T>& right = product_.right;
    const std::int64_t pitch = right.rows[0].stride;
    return right.rows.size() == 1 && right.columns[0].stride == 1 &&
           columns_.count % kernels_.lanes == 0 &&
           ((!is_far(pitch) && pitch % kernels_.lanes == 0) || rows_.count <= 2 * tile_rows);
  }

  Panels<T> right_in_place(Range depth) const {
    const std::int64_t pitch = product_.right.rows[0].stride;
    return {product_.right.data + depth.first * pitch + columns_.first, pitch,
            kernels_.panel_width};
  }

  Panels<T> pack_right(Range depth) {
    const std::int64_t width =
        std::min(kernels_.panel_width, round_up(columns_.count, kernels_.lanes));
    const std::int64_t stride = blocking_.depth.longest() * width;
    if (right_.size() == 0) {
      const std::int64_t panels = ceil_div(columns_.count, width);
      right_ = Buffer(panels * stride * sizeof(T));
      if (columns_.count % width != 0) {
        std::fill_n(right_.data<T>() + (panels - 1) * stride, stride, T{0});
      }
    }
    std::array<std::int64_t, most_depth> from;
    std::array<std::int64_t, most_depth> to;
    list_offsets(product_.right.rows, depth, from.data());
    list_offsets({{depth.count, width}}, {0, depth.count}, to.data());
    const std::int64_t step = product_.right.columns[0].stride;
    const T* source = product_.right.data + columns_.first * step;
    // Dense rows go a few at a time through all panels, so that each is read in order.
    const std::int64_t lines = step == 1 ? 32 : depth.count;
    for (std::int64_t k = 0; k < depth.count; k += lines) {
      T* panel = right_.data<T>();
      for (std::int64_t column = 0; column < columns_.count; column += width, panel += stride) {
        copy_lines(source + column * step, panel,
                   {from.data() + k, to.data() + k, std::min(lines, depth.count - k)},
                   {std::min(width, columns_.count - column), step, 1});
      }
    }
    return {right_.data<T>(), width, stride};
  }

  /// A transposed left operand takes a cache line for each step along the depth. That is worth a
  /// copy when the lines are far apart and each is read for several panels.
  bool left_needs_turning() const {
    const Matrix<T>& left = product_.left;
    return left.rows.back().stride == 1 && is_far(left.columns.back().stride) &&
           columns_.count >= 2 * kernels_.panel_width;
  }

  void multiply_turned(const Block<T>& block) {
    // The extra cache line keeps the rows of a tile in different sets.
    const std::int64_t pitch = round_up(blocking_.depth.longest(), depth_unit) + depth_unit;
    if (left_.size() == 0) {
      left_ = Buffer(turned_rows * pitch * sizeof(T));
    }
    std::array<std::int64_t, turned_rows> row_offsets;
    std::array<std::int64_t, most_depth> depth_offsets;
    list_offsets({{turned_rows, pitch}}, {0, turned_rows}, row_offsets.data());
    list_offsets({{block.depth, 1}}, {0, block.depth}, depth_offsets.data());
    const Lines lines = {block.depth_offsets, depth_offsets.data(), block.depth};
    const std::int64_t run_length = product_.left.rows.back().extent;
    Block<T> part = block;
    part.left = left_.data<T>();
    part.row_offsets = row_offsets.data();
    part.depth_offsets = depth_offsets.data();
    part.dense_depth = true;
    for (std::int64_t row = 0; row < block.rows; row += turned_rows) {
      part.rows = std::min(turned_rows, block.rows - row);
      part.out_offsets = block.out_offsets + row;
      for (std::int64_t i = 0; i < part.rows;) {
        const std::int64_t run =
            std::min(part.rows - i, run_length - (rows_.first + row + i) % run_length);
        copy_lines(block.left + block.row_offsets[row + i], left_.data<T>() + i * pitch, lines,
                   {run, 1, pitch});
        i += run;
      }
      kernels_.multiply(part);
      for (Lookahead<T>& ahead : part.lookaheads) {
        ahead.lead += turned_rows;
      }
    }
  }

  bool is_far(std::int64_t stride) const {
    return std::abs(stride) > far_panels * kernels_.panel_width;
  }

  const Product<T>& product_;
  const BlockKernels<T>& kernels_;
  const Blocking& blocking_;
  ChainPosition finish_;
  std::int64_t index_;
  Range rows_;
  Range columns_;
  Buffer left_;
  Buffer right_;
  std::array<std::int64_t, most_rows> row_offsets_;
  std::array<std::int64_t, most_rows> out_offsets_;
  std::array<std::int64_t, most_depth> depth_offsets_;
};

/// Whether a product is one row times columns that are dense, and were not worth packing.
bool is_dots(const Product<float>& product) {
  const Matrix<float>& right = product.right;
  return product.packed.data == nullptr && right.rows.size() == 1 && right.rows[0].stride == 1 &&
         right.columns[0].extent > 1 && product.left.columns.size() == 1 &&
         extent_of(product.left.rows) == 1;
}

void multiply_as_dots(const Product<float>& product, Range depth, int threads) {
  const Axis columns = product.right.columns[0];
  const std::int64_t stride = product.left.columns[0].stride;
  const std::int64_t grain = threads > 1 ? block_kernels<float>().panel_width : columns.extent;
  parallel_ranges(columns.extent, grain, [&](std::int64_t first, std::int64_t last) {
    const std::int64_t count = last - first;
    compute_dots({.vector = product.left.data + depth.first * stride,
                  .vector_stride = stride,
                  .first_line = product.right.data + first * columns.stride + depth.first,
                  .lines = {count, columns.stride},
                  .depth = depth_blocks(depth),
                  .out = product.out + product.first + first});
    if (product.epilogue) {
      product.epilogue({.first = product.first + first, .columns = count, .pitch = count});
    }
  });
}

}  // namespace

template <class T>
void multiply(const Product<T>& product, Range depth, int threads) {
  if constexpr (std::is_same_v<T, float>) {
    if (depth.count > 0 && is_dots(product)) {
      multiply_as_dots(product, depth, threads);
      return;
    }
  }
  const BlockKernels<T>& kernels = block_kernels<T>();
  const Blocking blocking = choose_blocking(product, depth, kernels, threads);
  const ChainPosition finish = chain_of(product, depth);
  const auto run = [&](std::int64_t index) {
    Task<T>(product, kernels, blocking, finish, index).run();
  };
  if (threads > 1) {
    parallel_for(blocking.tasks(), run);
    return;
  }
  for (std::int64_t index = 0; index < blocking.tasks(); ++index) {
    run(index);
  }
}

template void multiply(const Product<float>&, Range, int);
template void multiply(const Product<double>&, Range, int);

}  // namespace glueball::kernels::gemm
