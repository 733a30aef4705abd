#pragma once

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `BERT`. The defaults are those of BERT-base.
struct BERTOptions {
  std::int64_t vocabulary = 30522;
  std::int64_t units = 768;
  std::int64_t heads = 12;
  std::int64_t layers = 12;
  /// The width of the feed-forward networks. By default 4 times the units.
  std::optional<std::int64_t> hidden_units;
  std::int64_t max_positions = 512;
  std::int64_t token_types = 2;
  /// The id whose embedding gets no gradient.
  std::optional<std::int64_t> padding_index = 0;
  /// Any name that `nn::Activation` takes.
  std::string activation = "gelu";
  double dropout = 0.1;
  double epsilon = 1e-12;
  /// Whether the first step also goes through a `Dense` and a tanh, to stand for the sequence.
  bool pooler = true;
  /// Adds a head: for each sequence if there is a pooler, and otherwise for each token.
  std::optional<std::int64_t> classes;
};

/// The encoder of Devlin and others (2018). It takes `(ids, mask, types)`, each (batch, steps) and
/// the last two optional. `mask` is nonzero for a real token, and `types` are 0 by default.
///
/// It returns the states, (batch, steps, units), or with a pooler `(states, pooled)`. If it has a
/// child called "head", which may be added later, it returns that child's result alone.
class BERT : public nn::Block {
 public:
  using Options = BERTOptions;

  explicit BERT(const Options& options = {});
  /// What it was built with.
  const Options& options() const { return options_; }

  /// Of shape (max_positions, units).
  const Parameter position_table;
  /// Of shape (token_types, units).
  const Parameter type_table;

 protected:
  Tree forward_tree(const Arguments& arguments) override;

 private:
  Tensor embed(const Tensor& ids, const Tensor& type_ids) const;

  Options options_;
};

}  // namespace glueball::models
