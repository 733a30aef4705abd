#pragma once

// The tables that the image models are built from, and that their pretrained weights are named by.

#include <array>
#include <cstdint>

namespace glueball::models {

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

}  // namespace glueball::models
