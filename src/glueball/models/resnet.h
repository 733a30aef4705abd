#pragma once

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `ResNet`.
struct ResNetOptions {
  /// The number of layers: 18, 26, 34, 50, 101 or 152.
  std::int64_t depth = 18;
  /// With none, the head is an `Identity` and the result is the pooled features.
  std::optional<std::int64_t> classes = 1000;
  std::int64_t in_channels = 3;
  /// The channels of the stem. Each stage after the first doubles them.
  std::int64_t width = 64;
  /// A 3x3 stem of stride 1 with no pooling, for images of about 32x32.
  bool small_stem = false;
};

/// The residual network of He and others (2015), from (batch, channels, height, width) to logits.
/// A bottleneck strides in its 3x3 convolution. The children are "stem", "pool", "stages", "head".
class ResNet : public nn::Block {
 public:
  using Options = ResNetOptions;

  explicit ResNet(const Options& options = {});
  /// What it was built with.
  const Options& options() const { return options_; }

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  Options options_;
};

}  // namespace glueball::models
