#pragma once

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `GPT2`. The defaults are those of the smallest GPT-2.
struct GPT2Options {
  std::int64_t vocabulary = 50257;
  std::int64_t units = 768;
  std::int64_t heads = 12;
  std::int64_t layers = 12;
  /// The width of the feed-forward networks. By default 4 times the units.
  std::optional<std::int64_t> hidden_units;
  std::int64_t max_positions = 1024;
  /// Any name that `nn::Activation` takes.
  std::string activation = "gelu_tanh";
  double dropout = 0.1;
  double epsilon = 1e-5;
  /// Whether the head's weight is the table of the tokens.
  bool tie_head = true;
};

/// Options of `GPT2::generate`.
struct GenerateOptions {
  /// Of the prompt's shape: 0 for padding, which must be on the left.
  Tensor mask;
  /// A row that has produced this id repeats it, and generation stops once all rows have.
  std::optional<std::int64_t> end_token;
  /// Without the cache, each step runs the whole sequence again.
  bool use_cache = true;
};

/// The language model of Radford and others (2019), from ids of (batch, steps) to logits of (batch,
/// steps, vocabulary). It takes `(ids, cache, mask, last_only)`, all but the first optional:
///
/// - `cache` is from `begin_cache` or an earlier call. With it the result is `(logits, cache)`.
/// - `mask` is (batch, cached steps + steps), and 0 for padding, which takes up no position.
/// - `last_only`, if true, computes the logits of the last step alone, as (batch, 1, vocabulary).
class GPT2 : public nn::Block {
 public:
  using Options = GPT2Options;

  explicit GPT2(const Options& options = {});
  /// What it was built with.
  const Options& options() const { return options_; }

  /// A cache of no steps: for each layer, keys and values of (batch, heads, 0, units / heads).
  Tree begin_cache(Size batch_size) const;
  /// `prompt`, as int64, followed by up to `count` tokens, each the likeliest. It runs in predict
  /// mode and records nothing.
  Tensor generate(const Tensor& prompt, std::int64_t count, const GenerateOptions& options = {});

  /// Of shape (max_positions, units).
  const Parameter position_table;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  Tensor embed_positions(const Tensor& ids, const Tree& cache, const Tensor& mask) const;

  Options options_;
};

}  // namespace glueball::models
