#include "glueball/kernels/sequence/scores.h"

#include <algorithm>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/sequence/scores.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/math/exp_log-inl.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// A sum over the keys is cut into chains of this length. A change to it changes results.
constexpr std::int64_t chain_keys = 64;

/// The sum of `term(offset)` over the offsets of the keys' rows.
template <class T, class Term>
HWY_INLINE VectorOf<T> sum_over_keys(std::int64_t keys, const Term& term) {
  VectorOf<T> total = splat<T>(0);
  for (std::int64_t first = 0; first < keys; first += chain_keys) {
    VectorOf<T> chain = splat<T>(0);
    for (std::int64_t key = first; key < std::min(keys, first + chain_keys); ++key) {
      chain = chain + term(key * block_queries);
    }
    total = total + chain;
  }
  return total;
}

/// Applies the bias and the causal limit to the first `keys` of one vector of columns, and returns
/// their maxima. The target's own `Max` will do, as a NaN spoils its column through the sum.
template <class T>
HWY_INLINE VectorOf<T> mask_columns(const Scores<T> scores, std::int64_t column,
                                    std::int64_t keys) {
  const hn::ScalableTag<T> d;
  const VectorOf<T> hidden = hn::Neg(infinity(d));
  const std::int64_t open =
      scores.bias != nullptr ? 0 : std::clamp<std::int64_t>(scores.visible + column, 0, keys);
  VectorOf<T> largest = hidden;
  for (std::int64_t key = 0; key < open; ++key) {
    largest = hn::Max(largest, hn::LoadU(d, scores.data + key * block_queries + column));
  }
  for (std::int64_t key = open; key < keys; ++key) {
    const std::int64_t offset = key * block_queries + column;
    VectorOf<T> score = hn::LoadU(d, scores.data + offset);
    if (scores.bias != nullptr) {
      const VectorOf<T> bias = hn::LoadU(d, scores.bias + offset);
      score = hn::IfThenElse(bias == hidden, hidden, score + bias);
    }
    if (const std::int64_t too_early = key + 1 - scores.visible - column; too_early > 0) {
      score = hn::IfThenElse(hn::FirstN(d, too_early), hidden, score);
    }
    hn::StoreU(score, d, scores.data + offset);
    largest = hn::Max(largest, score);
  }
  return hn::IfThenZeroElse(largest == hidden, largest);
}

template <class T>
void softmax_columns(const Scores<T>& scores, T* totals) {
  const hn::ScalableTag<T> d;
  const std::int64_t keys = scores.keys;
  for (std::int64_t column = 0; column < scores.queries; column += lanes_of<T>) {
    T* const x = scores.data + column;
    // No lane sees a later key, so those would only add zeros to the total.
    const std::int64_t seen =
        std::clamp<std::int64_t>(scores.visible + column + lanes_of<T> - 1, 0, keys);
    const VectorOf<T> shift = mask_columns(scores, column, seen);
    const VectorOf<T> total = sum_over_keys<T>(seen, [&](std::int64_t offset) HWY_ATTR {
      const VectorOf<T> power = decay(d, hn::LoadU(d, x + offset) - shift);
      hn::StoreU(power, d, x + offset);
      return power;
    });
    hn::StoreU(total, d, totals + column);
    const VectorOf<T> factor = hn::IfThenZeroElse(total == hn::Zero(d), splat<T>(1) / total);
    for (std::int64_t key = 0; key < seen; ++key) {
      hn::StoreU(hn::LoadU(d, x + key * block_queries) * factor, d, x + key * block_queries);
    }
    // A NaN spoils these too, so that no weight depends on the width of a vector.
    for (std::int64_t key = seen; key < keys; ++key) {
      hn::StoreU(hn::Zero(d) * factor, d, x + key * block_queries);
    }
  }
}

template <class T>
void differentiate_columns(const Scores<T>& weights, T* grad) {
  const hn::ScalableTag<T> d;
  const std::int64_t keys = weights.keys;
  for (std::int64_t column = 0; column < weights.queries; column += lanes_of<T>) {
    const T* const y = weights.data + column;
    T* const g = grad + column;
    const VectorOf<T> expected = sum_over_keys<T>(keys, [&](std::int64_t offset) HWY_ATTR {
      return hn::LoadU(d, y + offset) * hn::LoadU(d, g + offset);
    });
    for (std::int64_t offset = 0; offset < keys * block_queries; offset += block_queries) {
      hn::StoreU(hn::LoadU(d, y + offset) * (hn::LoadU(d, g + offset) - expected), d, g + offset);
    }
  }
}

template <class T>
constexpr ScoreKernels<T> score_table = {softmax_columns<T>, differentiate_columns<T>};

const ScoreKernels<float>* float_scores() { return &score_table<float>; }
const ScoreKernels<double>* double_scores() { return &score_table<double>; }

}  // namespace
}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(float_scores);
HWY_EXPORT(double_scores);

template <>
const ScoreKernels<float>& score_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_scores)();
}

template <>
const ScoreKernels<double>& score_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_scores)();
}

}  // namespace glueball::kernels
#endif
