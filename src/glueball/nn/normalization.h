#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Options of `BatchNorm`.
struct BatchNormOptions {
  /// The share of the running statistics that each training call keeps. PyTorch's is 1 minus this.
  double momentum = 0.9;
  double epsilon = 1e-5;
  /// Whether there is a `gamma`.
  bool scale = true;
  /// Whether there is a `beta`.
  bool center = true;
  /// Normalises by the running statistics, and leaves them alone, in training too.
  bool use_global_stats = false;
  /// By default the first input gives it.
  std::optional<std::int64_t> in_channels;
  /// For a 16-bit float, here or in a cast, the parameters are float32.
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Normalises each channel, which is axis 1: by the batch's statistics in training, and otherwise
/// by their running averages.
class BatchNorm : public Block {
 public:
  using Options = BatchNormOptions;

  explicit BatchNorm(const Options& options = {});
  std::string settings() const override;

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  void blend_into(const Parameter& running, const Tensor& batch) const;

  double momentum_;
  double epsilon_;
  bool use_global_stats_;

 public:
  /// The learnt scale and shift. Either may be undefined.
  const Parameter gamma;
  const Parameter beta;
  /// State. The variance averages the batches' biased variances, as in MXNet.
  const Parameter running_mean;
  const Parameter running_var;
};

}  // namespace glueball::nn
