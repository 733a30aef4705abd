#pragma once

#include <cstdint>

namespace glueball::kernels {

/// The queries in a block of scores: two of the widest vectors, which keep the micro-kernel busy,
/// and few enough that a causal head of 64 tokens already skips a quarter of its scores.
inline constexpr std::int64_t block_queries = 32;

/// A row of `block_queries` elements for each key. Vectors run across the queries, so a softmax
/// needs no reduction across lanes.
template <class T>
struct Scores {
  T* data = nullptr;
  std::int64_t keys = 0;
  /// The columns in use, as a whole number of vectors.
  std::int64_t queries = 0;
  /// Laid out as the scores are, or null.
  const T* bias = nullptr;
  /// Column `j` sees only the first `visible + j` keys.
  std::int64_t visible = 0;
};

/// The SIMD code of one target.
template <class T>
struct ScoreKernels {
  /// Replaces each column by its softmax, and gives its sum of exponentials. That is zero for a
  /// column that sees no key, whose weights are zeros.
  void (*softmax)(const Scores<T>& scores, T* totals) = nullptr;
  /// Turns `grad`, which is laid out as the `weights` are, from their gradient into the scores'.
  void (*softmax_gradient)(const Scores<T>& weights, T* grad) = nullptr;
};

/// The current target's kernels.
template <class T>
const ScoreKernels<T>& score_kernels();

template <>
const ScoreKernels<float>& score_kernels();
template <>
const ScoreKernels<double>& score_kernels();

}  // namespace glueball::kernels
