#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

// What models of token sequences are made of.

namespace glueball {

/// The rows of the matrix `weight` at `ids`, on a new last axis. An id outside the table, even a
/// negative one, raises `IndexError`. The row at `padding_index` gets no gradient.
Tensor embedding(const Tensor& ids, const Tensor& weight,
                 std::optional<std::int64_t> padding_index = {});

/// Bools on a new last axis of size `steps`, of which the first `lengths` are true. A length that
/// is not from 0 to `steps` raises.
Tensor sequence_mask(const Tensor& lengths, Size steps);

/// Options of `scaled_dot_product_attention`.
struct AttentionOptions {
  /// Broadcasts to (..., queries, keys). Bools are true where a query may see a key. Floats are
  /// added to the scores, so minus infinity hides a key.
  Tensor mask;
  /// Hides from each query the keys after its own. The last query goes with the last key, so keys
  /// that were cached from earlier steps are seen.
  bool causal = false;
  /// The rate at which weights are dropped, in every mode.
  double dropout = 0;
  /// By default, 1 over the square root of the size of the query's last axis.
  std::optional<double> scale;
};

/// `softmax(query @ key.mT * scale + mask) @ value` for (..., queries, size), (..., keys, size) and
/// (..., keys, value_size), whose leading axes broadcast. A query that sees no key gives zeros.
Tensor scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                    const AttentionOptions& options = {});

}  // namespace glueball
