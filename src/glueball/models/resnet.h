#pragma once

#include <array>

#include "glueball/nn/block.h"

namespace glueball::models {

/// Options of `ResNet`.
struct ResNetOptions {
  /// The number of layers: one of `resnet_layouts`.
  std::int64_t depth = 18;
  /// With none, the head is an `Identity` and the result is the pooled features.
  std::optional<std::int64_t> classes = 1000;
  std::int64_t in_channels = 3;
  /// The channels of the stem. Each stage after the first doubles them.
  std::int64_t width = 64;
  /// A 3x3 stem of stride 1 with no pooling, for images of about 32x32.
  bool small_stem = false;
};

/// The residual blocks that a depth stands for.
struct ResNetLayout {
  std::int64_t depth;
  /// Whether a block has three convolutions and widens its result 4 times, or has two.
  bool bottleneck;
  /// How many blocks each stage has.
  std::array<std::int64_t, 4> blocks;
};

/// The depths that `ResNet` takes.
inline constexpr auto resnet_layouts = std::to_array<ResNetLayout>({
    {18, false, {2, 2, 2, 2}},
    {26, true, {2, 2, 2, 2}},
    {34, false, {3, 4, 6, 3}},
    {50, true, {3, 4, 6, 3}},
    {101, true, {3, 4, 23, 3}},
    {152, true, {3, 8, 36, 3}},
});

/// The layout of `depth`, which must be one of `resnet_layouts`.
const ResNetLayout& resnet_layout(std::int64_t depth);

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
