#pragma once

#include <cstdint>

#include "glueball/kernels/gemm/axes.h"

// Attention, a head and a block of queries at a time, so that the scores never leave the cache.
// Every sum over the keys starts at the first, in blocks of a fixed size. A query's result thus
// depends neither on the other queries nor on hidden keys that follow its last.

namespace glueball::kernels {

/// One matrix for each head.
template <class T>
struct Heads {
  T* data = nullptr;
  /// The steps from head to head. All operands of a call have the same extents here.
  gemm::Axes batch;
  gemm::Axis rows;
  gemm::Axis columns;

  /// The first element of one head's matrix.
  T* operator[](std::int64_t head) const { return data + gemm::offset_of(batch, head); }
};

/// The operands of `softmax(query @ key.T + bias) @ value`, with any strides.
template <class T>
struct Attention {
  Heads<const T> query;
  Heads<const T> key;
  Heads<const T> value;
  /// Of (queries, keys), or with null data. Minus infinity hides a key whatever its score is.
  Heads<const T> bias;
  /// Hides from each query the keys after its own, where the last query goes with the last key.
  bool causal = false;
};

/// The gradients of an attention, each with dense rows.
template <class T>
struct AttentionGradients {
  Heads<T> query;
  Heads<T> key;
  Heads<T> value;
};

/// Computes the attention into `out`, whose rows are dense. A query that sees no key gets zeros.
template <class T>
void attend(const Attention<T>& attention, const Heads<T>& out);

/// Computes the gradients from that of the result. The weights are computed again.
template <class T>
void attention_gradients(const Attention<T>& attention, const Heads<const T>& grad,
                         const AttentionGradients<T>& out);

}  // namespace glueball::kernels
