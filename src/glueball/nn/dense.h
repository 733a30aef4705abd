#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Options of `Dense`.
struct DenseOptions {
  /// The size of the input's last axis. By default the first input gives it.
  std::optional<std::int64_t> in_units;
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  Initializer bias_init = init::Constant(0);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// `matmul(x, transpose(weight)) + bias`, which maps the last axis of `x` to `units` values.
class Dense : public Block {
 public:
  using Options = DenseOptions;

  explicit Dense(std::int64_t units, const Options& options = {});
  std::string settings() const override;

  /// Of shape (units, in_units).
  const Parameter weight;
  /// Of shape (units,), or undefined.
  const Parameter bias;

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  std::int64_t units_;
};

}  // namespace glueball::nn
