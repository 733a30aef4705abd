#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Options of `MultiHeadAttention`.
struct MultiHeadAttentionOptions {
  /// Hides from each query the keys after its own.
  bool causal = false;
  /// The rate at which attention weights are dropped in training.
  double dropout = 0;
  /// The size of the query's last axis. By default the first input gives it.
  std::optional<std::int64_t> in_units;
  /// The same for the key and the value. By default it is `in_units`.
  std::optional<std::int64_t> memory_units;
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Attention in `heads` parts, from (batch, queries, in_units) to (batch, queries, units). It takes
/// `(query, key, value, key_mask, mask, cache)`, all but the first optional:
///
/// - `key` is by default the query, and `value` the key.
/// - `key_mask` is (batch, keys), of bools or integers: nonzero for a real key and 0 for padding.
/// - `mask` is as for `scaled_dot_product_attention`: (queries, keys), (batch, queries, keys) or
///   (batch, heads, queries, keys), with 1 for any of them to broadcast.
/// - `cache` holds earlier keys, which come before the new ones and count in the masks. With it the
///   result is `(output, cache)`.
///
/// The projections are the `Dense` children "query", "key", "value" and "output".
class MultiHeadAttention : public Block {
 public:
  using Options = MultiHeadAttentionOptions;

  MultiHeadAttention(std::int64_t units, std::int64_t heads, const Options& options = {});
  std::string settings() const override;

  /// A cache of no keys: the projected keys and values, each (batch, heads, 0, units / heads).
  Tensors begin_cache(Size batch_size) const;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  void check_sequences(const Tensor& queries, const Tensor& keys, const Tensor& values) const;
  /// The child `projection` of `x`, as (batch, heads, steps, units / heads).
  Tensor by_head(std::string_view projection, const Tensor& x) const;
  Tensor appended(const Tensor& cached, const Tensor& fresh) const;
  Tensor combined_mask(const Tensor& key_mask, const Tensor& mask, const Shape& scores) const;

  std::int64_t units_;
  std::int64_t heads_;
  bool causal_;
  double dropout_;
};

}  // namespace glueball::nn
