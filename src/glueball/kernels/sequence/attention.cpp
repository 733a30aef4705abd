#include "glueball/kernels/sequence/attention.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "glueball/base/memory.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/gemm/block.h"
#include "glueball/kernels/gemm/rearrange.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/prefetch.h"
#include "glueball/kernels/sequence/scores.h"

namespace glueball::kernels {
namespace {

using gemm::Axis;
using gemm::Range;

// A product's sums are cut into chains of this length. A change to it changes results.
constexpr std::int64_t chain_depth = 256;

// A task has enough queries to repay a copy of the values, and a long head still has many tasks.
constexpr std::int64_t task_queries = 8 * block_queries;

// Rows further apart than this fall into so few sets of a cache that they evict one another.
constexpr std::int64_t far_stride_bytes = 512;

/// Where the rows and the columns of a matrix start, as the micro-kernel wants to be told.
class Offsets {
 public:
  Offsets(Axis rows, Axis columns) : rows_(rows.extent), table_(rows.extent + columns.extent) {
    for (std::int64_t i = 0; i < std::ssize(table_); ++i) {
      table_[i] = i < rows_ ? i * rows.stride : (i - rows_) * columns.stride;
    }
  }
  template <class T>
  explicit Offsets(const Heads<T>& heads) : Offsets(heads.rows, heads.columns) {}

  const std::int64_t* rows() const { return table_.data(); }
  const std::int64_t* columns() const { return table_.data() + rows_; }

 private:
  std::int64_t rows_;
  std::vector<std::int64_t> table_;
};

/// Computes `block`, whose depth may be long or zero.
template <class T>
void multiply(gemm::Block<T> block) {
  if (block.rows == 0 || block.columns == 0) {
    return;
  }
  for (std::int64_t i = 0; block.depth == 0 && !block.accumulate && i < block.rows; ++i) {
    std::fill_n(block.out + block.out_offsets[i], block.columns, T{0});
  }
  for (std::int64_t left = block.depth; left > 0; left -= block.depth) {
    block.depth = std::min(left, chain_depth);
    gemm::block_kernels<T>().multiply(block);
    block.depth_offsets += block.depth;
    block.right.data += block.depth * block.right.pitch;
    block.accumulate = true;
  }
}

/// Room for `count` elements, which are zeros: a stray subnormal in a spare lane would be slow.
template <class T>
Buffer zeroed(std::int64_t count) {
  Buffer buffer(count * sizeof(T));
  std::fill_n(buffer.data<T>(), count, T{0});
  return buffer;
}

/// Rows of one operand as the right side of a product: where they lie if that suits, or in a copy.
template <class T>
class RightSide {
 public:
  /// For at most `rows` rows at a time, each of which is read by `readers` rows of a left side.
  RightSide(const Heads<const T>& operand, std::int64_t rows, std::int64_t readers)
      : operand_(operand), pitch_(round_up(operand.columns.extent, kernels_.lanes)) {
    const bool far = std::abs(operand.rows.stride) > far_stride_bytes / std::int64_t{sizeof(T)};
    in_place_ = operand.columns.stride == 1 && pitch_ == operand.columns.extent &&
                (!far || readers <= 2 * gemm::tile_rows);
    copy_ = in_place_ ? Buffer() : zeroed<T>(rows * pitch_);
  }

  /// It is good until the next call.
  gemm::Panels<T> operator()(std::int64_t head, Range rows) const {
    const T* first = operand_[head] + rows.first * operand_.rows.stride;
    if (in_place_) {
      return {first, operand_.rows.stride, kernels_.panel_width};
    }
    gemm::rearrange(first, copy_.data<T>(),
                    {{rows.count, operand_.rows.stride, pitch_},
                     {operand_.columns.extent, operand_.columns.stride, 1}});
    return {copy_.data<T>(), pitch_, kernels_.panel_width};
  }

 private:
  const gemm::BlockKernels<T>& kernels_ = gemm::block_kernels<T>();
  const Heads<const T>& operand_;
  std::int64_t pitch_;
  bool in_place_ = false;
  Buffer copy_;
};

/// One thread's work on one block of queries after another. Its blocks are laid out as `Scores`.
template <class T>
class QueryBlock {
 public:
  explicit QueryBlock(const Attention<T>& attention)
      : a_(attention),
        key_offsets_(a_.key),
        offsets_({a_.key.rows.extent, block_queries}, {block_queries, 1}),
        weights_(a_.key.rows.extent * block_queries * sizeof(T)),
        bias_(a_.bias.data != nullptr ? zeroed<T>(a_.key.rows.extent * block_queries) : Buffer()),
        turned_(
            zeroed<T>(std::max(a_.key.columns.extent, a_.value.columns.extent) * block_queries)) {}

  /// How many keys, from the first on, `query` can see. It may be negative.
  std::int64_t visible_to(std::int64_t query) const {
    return a_.key.rows.extent + (a_.causal ? query + 1 - a_.query.rows.extent : 0);
  }

  /// Moves on to `queries` of `head`, and computes their weights.
  void weigh(std::int64_t head, Range queries) {
    head_ = head;
    queries_ = queries;
    scores_ = {
        .data = weights_.data<T>(),
        .keys = std::max<std::int64_t>(visible_to(queries.first + queries.count - 1), 0),
        .queries = round_up(queries.count, gemm::block_kernels<T>().lanes),
        .bias = bias_.data<T>(),
        .visible = visible_to(queries.first),
    };
    match(a_.key, key_offsets_, a_.query, scores_.data);
    if (scores_.bias != nullptr) {
      turn(a_.bias, scores_.keys, bias_.data<T>());
    }
    score_kernels<T>().softmax(scores_, totals_.data());
  }

  const Scores<T>& weights() const { return scores_; }
  /// Whether the block's query `i` sees no key.
  bool is_blind(std::int64_t i) const { return totals_[i] == 0; }

  /// Fills `block` with the inner products of the keys' rows of `by_key` and the queries' rows of
  /// `by_query`.
  void match(const Heads<const T>& by_key, const Offsets& offsets, const Heads<const T>& by_query,
             T* block) const {
    turn(by_query, by_query.columns.extent, turned_.data<T>());
    multiply<T>({.rows = scores_.keys,
                 .depth = by_key.columns.extent,
                 .columns = scores_.queries,
                 .left = by_key[head_],
                 .row_offsets = offsets.rows(),
                 .depth_offsets = offsets.columns(),
                 .right = {turned_.data<T>(), block_queries, gemm::block_kernels<T>().panel_width},
                 .out = block,
                 .out_offsets = offsets_.rows()});
  }

  /// Sets each query's row of `out` to the rows of `by_key`, weighted by its column of `block`.
  void gather(const T* block, const gemm::Panels<T>& by_key, const Heads<T>& out,
              const Offsets& offsets) const {
    multiply<T>({.rows = queries_.count,
                 .depth = scores_.keys,
                 .columns = out.columns.extent,
                 .left = block,
                 .row_offsets = offsets_.columns(),
                 .depth_offsets = offsets_.rows(),
                 .right = by_key,
                 .out = out[head_],
                 .out_offsets = offsets.rows() + queries_.first});
  }

  /// Adds to each key's row of `out` the rows of `by_query`, weighted by its row of `block`. The
  /// last block of a head, which sees every key, must come first, and replaces the rows.
  void scatter(const T* block, const gemm::Panels<T>& by_query, const Heads<T>& out,
               const Offsets& offsets) const {
    multiply<T>({.rows = scores_.keys,
                 .depth = queries_.count,
                 .columns = out.columns.extent,
                 .left = block,
                 .row_offsets = offsets_.rows(),
                 .depth_offsets = offsets_.columns(),
                 .right = by_query,
                 .out = out[head_],
                 .out_offsets = offsets.rows(),
                 .accumulate = queries_.first + queries_.count < a_.query.rows.extent});
  }

 private:
  /// Copies the first `columns` of the queries' rows of `by_query`, with a column for each query.
  void turn(const Heads<const T>& by_query, std::int64_t columns, T* block) const {
    const T* first = by_query[head_] + queries_.first * by_query.rows.stride;
    if (by_query.rows.stride == 0) {
      for (std::int64_t i = 0; i < columns; ++i) {
        std::fill_n(block + i * block_queries, block_queries, first[i * by_query.columns.stride]);
      }
      return;
    }
    gemm::rearrange(first, block,
                    {{queries_.count, by_query.rows.stride, 1},
                     {columns, by_query.columns.stride, block_queries}});
  }

  const Attention<T>& a_;
  Offsets key_offsets_;
  Offsets offsets_;
  Buffer weights_;
  Buffer bias_;
  Buffer turned_;
  std::array<T, block_queries> totals_;
  std::int64_t head_ = 0;
  Range queries_;
  Scores<T> scores_;
};

/// Calls `work(first, last)` on ranges of `count` tasks, in parallel if `attention` is worth it.
template <class T>
void share(const Attention<T>& attention, std::int64_t count,
           FunctionRef<void(std::int64_t, std::int64_t)> work) {
  const double cost = gemm::product_cost(
      gemm::extent_of(attention.key.batch) * attention.key.rows.extent,
      attention.key.columns.extent + attention.value.columns.extent, attention.query.rows.extent);
  parallel_ranges(count, gemm::threads_for(cost) > 1 ? 1 : count, work);
}

template <class T>
void clear_rows(const Heads<T>& out, std::int64_t head, Range rows) {
  for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row) {
    std::fill_n(out[head] + row * out.rows.stride, out.columns.extent, T{0});
  }
}

/// Asks for those `rows` of a head that exist. A short head has too little arithmetic to hide the
/// wait for its rows.
template <class T>
[[gnu::always_inline]] inline void prefetch(const Heads<T>& heads, std::int64_t head, Range rows) {
  if (heads.columns.stride != 1) {
    return;
  }
  const T* const first = heads[head];
  const std::int64_t end = std::min(rows.first + rows.count, heads.rows.extent);
  for (std::int64_t row = rows.first; row < end; ++row) {
    prefetch_elements(first + row * heads.rows.stride, heads.columns.extent);
  }
}

}  // namespace

template <class T>
void attend(const Attention<T>& attention, const Heads<T>& out) {
  const std::int64_t queries = out.rows.extent;
  const std::int64_t parts = ceil_div(queries, task_queries);
  const Offsets out_offsets(out);
  share(attention, gemm::extent_of(out.batch) * parts, [&](std::int64_t first, std::int64_t last) {
    QueryBlock<T> block(attention);
    const RightSide<T> value_side(attention.value, attention.value.rows.extent, queries);
    for (std::int64_t task = first; task < last; ++task) {
      const std::int64_t head = task / parts;
      const std::int64_t begin = task % parts * task_queries;
      const std::int64_t end = std::min(queries, begin + task_queries);
      const gemm::Panels<T> values = value_side(head, {0, block.visible_to(end - 1)});
      for (std::int64_t query = begin; query < end; query += block_queries) {
        const Range rows = {query, std::min(block_queries, end - query)};
        const std::int64_t next = std::min(task + 1, last - 1) / parts;
        prefetch(attention.query, next, rows);
        prefetch(attention.key, next, rows);
        block.weigh(head, rows);
        prefetch(attention.value, next, rows);
        prefetch(out, next, rows);
        block.gather(block.weights().data, values, out, out_offsets);
        // Its weights are zeros, but the values that it does not see may be anything.
        for (std::int64_t i = 0; i < rows.count; ++i) {
          if (block.is_blind(i)) {
            clear_rows(out, head, {query + i, 1});
          }
        }
      }
    }
  });
}

// A head is one task, since the gradients of its keys and values are sums over all its queries.
template <class T>
void attention_gradients(const Attention<T>& attention, const Heads<const T>& grad,
                         const AttentionGradients<T>& out) {
  const std::int64_t queries = grad.rows.extent;
  const std::int64_t keys = attention.key.rows.extent;
  const Offsets value_offsets(attention.value);
  const std::array out_offsets = {Offsets(out.query), Offsets(out.key), Offsets(out.value)};
  share(attention, gemm::extent_of(grad.batch), [&](std::int64_t first, std::int64_t last) {
    QueryBlock<T> block(attention);
    const RightSide<T> key_side(attention.key, keys, queries);
    const RightSide<T> query_side(attention.query, block_queries, keys);
    const RightSide<T> grad_side(grad, block_queries, keys);
    const Buffer scratch(keys * block_queries * sizeof(T));
    T* const slopes = scratch.data<T>();
    for (std::int64_t head = first; head < last; ++head) {
      const gemm::Panels<T> key_rows = key_side(head, {0, keys});
      clear_rows(out.key, head, {0, queries == 0 ? keys : 0});
      clear_rows(out.value, head, {0, queries == 0 ? keys : 0});
      for (std::int64_t i = ceil_div(queries, block_queries); i-- > 0;) {
        const Range rows = {i * block_queries,
                            std::min(block_queries, queries - i * block_queries)};
        // The requests are spread out, as a burst of them would wait like the reads themselves.
        const std::int64_t next = std::min(head + 1, last - 1);
        prefetch(attention.query, next, rows);
        block.weigh(head, rows);
        prefetch(attention.key, next, rows);
        block.match(attention.value, value_offsets, grad, slopes);
        prefetch(attention.value, next, rows);
        score_kernels<T>().softmax_gradient(block.weights(), slopes);
        prefetch(grad, next, rows);
        block.gather(slopes, key_rows, out.query, out_offsets[0]);
        prefetch(out.query, next, rows);
        block.scatter(slopes, query_side(head, rows), out.key, out_offsets[1]);
        prefetch(out.key, next, rows);
        block.scatter(block.weights().data, grad_side(head, rows), out.value, out_offsets[2]);
        prefetch(out.value, next, rows);
      }
    }
  });
}

template void attend(const Attention<float>&, const Heads<float>&);
template void attend(const Attention<double>&, const Heads<double>&);
template void attention_gradients(const Attention<float>&, const Heads<const float>&,
                                  const AttentionGradients<float>&);
template void attention_gradients(const Attention<double>&, const Heads<const double>&,
                                  const AttentionGradients<double>&);

}  // namespace glueball::kernels
