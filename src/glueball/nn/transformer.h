#pragma once

#include "glueball/nn/block.h"

// Transformers on (batch, steps, units). Masks and caches are as for `MultiHeadAttention`: given a
// `cache`, which is for the self-attention, a block returns `(output, cache)`.

namespace glueball::nn {

/// Options of the transformer layers and of their stacks.
struct TransformerOptions {
  /// The width of the feed-forward network. By default 4 times the units.
  std::optional<std::int64_t> hidden_units;
  /// Any name that `Activation` takes.
  std::string activation = "relu";
  /// Normalises the input of each branch, instead of the sum after it. A stack then ends in a norm.
  bool norm_first = false;
  /// Whether the self-attention is causal. By default it is in a decoder, and not in an encoder.
  std::optional<bool> causal;
  /// The rate for the attention weights, and for each branch before it is added.
  double dropout = 0;
  double epsilon = 1e-5;
  /// Whether the projections have a bias, and the norms a `beta`.
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// What an encoder's layer and a decoder's share. The children are "attention", "attention_norm",
/// in a decoder the same with "cross_", "hidden", "activation", "output" and "feed_forward_norm".
class TransformerLayer : public Block {
 public:
  using Options = TransformerOptions;

  std::string settings() const override;
  /// A cache of no steps.
  Tensors begin_cache(Size batch_size) const;

 protected:
  /// Whether a layer also attends to a memory.
  enum class Role : bool { encoder, decoder };

  TransformerLayer(Role role, std::int64_t units, std::int64_t heads, const Options& options);
  Tree forward_tree(const Arguments& arguments) override;

 private:
  friend class TransformerStack;

  /// One tree for each of the arguments that a layer in `role` takes. The cache is the last.
  static std::vector<Tree> bind(const Block& block, Role role, const Arguments& arguments);

  /// `x` plus `branch` of it, with the child `norm` before the branch or after the sum.
  Tensor residual(const Tensor& x, std::string_view norm,
                  FunctionRef<Tensor(const Tensor&)> branch) const;

  Role role_;
  std::int64_t units_;
  bool norm_first_;
  double dropout_;
};

/// Self-attention and a feed-forward network. It takes `(x, key_mask, mask, cache)`, all but the
/// first optional.
class TransformerEncoderLayer : public TransformerLayer {
 public:
  TransformerEncoderLayer(std::int64_t units, std::int64_t heads, const Options& options = {})
      : TransformerLayer(Role::encoder, units, heads, options) {}
};

/// Self-attention, attention to `memory` and a feed-forward network. It takes `(x, memory,
/// key_mask, mask, memory_key_mask, memory_mask, cache)`, all but the first two optional.
class TransformerDecoderLayer : public TransformerLayer {
 public:
  TransformerDecoderLayer(std::int64_t units, std::int64_t heads, const Options& options = {})
      : TransformerLayer(Role::decoder, units, heads, options) {}
};

/// Layers named 0, 1 and so on, each with weights of its own, and with `norm_first` a last "norm".
/// It takes the arguments of one layer, but `cache` is a list with an item for each.
class TransformerStack : public Block {
 public:
  using Options = TransformerOptions;

  /// A cache of no steps.
  Tree begin_cache(Size batch_size) const;

 protected:
  using Role = TransformerLayer::Role;

  TransformerStack(Role role, std::int64_t units, std::int64_t heads, std::int64_t layers,
                   const Options& options);
  Tree forward_tree(const Arguments& arguments) override;

 private:
  Role role_;
  std::int64_t layers_;
  bool ends_in_norm_;
};

/// A stack of `TransformerEncoderLayer`. With `causal` and `norm_first`, it is the body of a GPT.
class TransformerEncoder : public TransformerStack {
 public:
  TransformerEncoder(std::int64_t units, std::int64_t heads, std::int64_t layers,
                     const Options& options = {})
      : TransformerStack(Role::encoder, units, heads, layers, options) {}
};

/// A stack of `TransformerDecoderLayer`.
class TransformerDecoder : public TransformerStack {
 public:
  TransformerDecoder(std::int64_t units, std::int64_t heads, std::int64_t layers,
                     const Options& options = {})
      : TransformerStack(Role::decoder, units, heads, layers, options) {}
};

}  // namespace glueball::nn
