#pragma once

#include <array>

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

/// A run of inverted residual blocks, of which the first has the stride.
struct MobileNetV2Stage {
  std::int64_t expansion;
  std::int64_t channels;
  std::int64_t blocks;
  std::int64_t stride;
};

/// The stages at a multiplier of 1.
inline constexpr auto mobilenet_v2_stages = std::to_array<MobileNetV2Stage>({
    {1, 16, 1, 1},
    {6, 24, 2, 2},
    {6, 32, 3, 2},
    {6, 64, 4, 2},
    {6, 96, 3, 1},
    {6, 160, 3, 2},
    {6, 320, 1, 1},
});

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
