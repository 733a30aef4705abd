#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Options of `Embedding`.
struct EmbeddingOptions {
  /// The id whose row starts as zeros and gets no gradient from this layer.
  std::optional<std::int64_t> padding_index;
  Initializer weight_init = init::Normal(0.02);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Maps integer ids from 0 to `count - 1` to learnt vectors of `units` values, on a new last axis.
class Embedding : public Block {
 public:
  using Options = EmbeddingOptions;

  Embedding(std::int64_t count, std::int64_t units, const Options& options = {});
  std::string settings() const override;

  /// Of shape (count, units), like that of a `Dense` that maps back, to which it can be tied.
  const Parameter weight;

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  std::optional<std::int64_t> padding_index_;
};

}  // namespace glueball::nn
