#pragma once

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `MobileNetV2`.
struct MobileNetV2Options {
  /// Scales the channels, which are then rounded to a multiple of 8.
  double multiplier = 1;
  /// With none, the head is an `Identity` and the result is the pooled features.
  std::optional<std::int64_t> classes = 1000;
  std::int64_t in_channels = 3;
  /// The rate before the head.
  double dropout = 0.2;
};

/// The network of Sandler and others (2018), from (batch, channels, height, width) to logits. The
/// children are "features", "dropout" and "head".
class MobileNetV2 : public nn::Block {
 public:
  using Options = MobileNetV2Options;

  explicit MobileNetV2(const Options& options = {});
  /// What it was built with.
  const Options& options() const { return options_; }

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  Options options_;
};

}  // namespace glueball::models
