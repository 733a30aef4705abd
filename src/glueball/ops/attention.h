#pragma once

#include "glueball/engine/op.h"

// What `scaled_dot_product_attention` is made of. Users do not include it.

namespace glueball {

/// The operands of `softmax(query @ key.mT + bias) @ value`, in one float dtype.
struct Attended {
  /// It is scaled already.
  Tensor query;
  Tensor key;
  Tensor value;
  /// It broadcasts to the scores, or is undefined.
  Tensor bias;
  /// As in `AttentionOptions`.
  bool causal = false;
};

/// Raises unless the three fit together, and returns the shape of the scores.
Dims check_attention(const engine::Layout& query, const engine::Layout& key,
                     const engine::Layout& value);

/// The attention as one primitive, which stores no scores.
Tensor attend(const Attended& x);

/// The same in several operators, with the weights dropped at `rate`.
Tensor attend_in_steps(const Attended& x, double rate = 0);

/// The operators of this file, for the registry.
engine::OpList attention_ops();

}  // namespace glueball
