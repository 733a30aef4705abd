#pragma once

#include <cstdint>

#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/gemm/block.h"
#include "glueball/kernels/gemm/convolution.h"

namespace glueball::kernels::gemm {

/// The pixels of a tile. Most images are a multiple of one of these wide, and seven sums leave room
/// for seven weights in 16 registers.
inline constexpr int wide_slide = 7;
inline constexpr int narrow_slide = 4;

/// Adjacent output lines of a depthwise convolution, at least a vector deep and a tile wide.
struct DepthwiseBand {
  std::int64_t lines = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  /// The address of each pixel of the padded input, in lines of `pitch`.
  const float* const* pixels = nullptr;
  std::int64_t pitch = 0;
  /// The window from line to line.
  std::int64_t line_taps = 0;
  std::int64_t line_stride = 0;
  Panels<float> weight;
  /// The first output. Its chain stores the results, and is repeatable.
  ChainPosition out;
  std::int64_t out_line = 0;
  std::int64_t out_pixel = 0;
};

/// Computes a band, for one window along its lines.
using Slide = void (*)(const DepthwiseBand&);

/// The current target's code for this window along the lines, or null if it has none.
Slide find_slide(const Window& window);

}  // namespace glueball::kernels::gemm
