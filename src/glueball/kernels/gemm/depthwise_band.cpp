#include "glueball/kernels/gemm/depthwise_band.h"

#include <algorithm>
#include <array>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/gemm/depthwise_band.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/chain-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::gemm::HWY_NAMESPACE {
namespace {

using namespace kernels::HWY_NAMESPACE;

/// Computes all channels of `pixels` adjacent pixels, from `column` on.
template <int pixels, int taps, int stride>
HWY_NOINLINE HWY_FLATTEN void slide_tile(const DepthwiseBand& band, std::int64_t line,
                                         std::int64_t column) {
  const WholeVector<float> whole;
  const float* const* corner = band.pixels + line * band.line_stride * band.pitch + column * stride;
  std::array<std::int64_t, pixels> offsets;
  for (int i = 0; i < pixels; ++i) {
    offsets[i] = line * band.out_line + (column + i) * band.out_pixel;
  }
  for (std::int64_t next = 0; next < band.channels; next += lanes_of<float>) {
    // The last vector overlaps the one before, if it must.
    const std::int64_t channel = std::min(next, band.channels - lanes_of<float>);
    Tile<float, pixels, 1> tile;
    const float* const* row = corner;
    const float* weight = band.weight.data + channel;
    for (std::int64_t k = 0; k < band.line_taps; ++k, row += band.pitch) {
      VectorOf<float> factors[taps];
#pragma GCC unroll 8
      for (int tap = 0; tap < taps; ++tap, weight += band.weight.pitch) {
        factors[tap] = whole.load(weight);
      }
#pragma GCC unroll 32
      for (int x = 0; x < (pixels - 1) * stride + taps; ++x) {
        const VectorOf<float> element = whole.load(row[x] + channel);
#pragma GCC unroll 8
        for (int i = 0; i < pixels; ++i) {
          if (const int tap = x - i * stride; tap >= 0 && tap < taps) {
            tile.values[i][0] = hn::MulAdd(element, factors[tap], tile.values[i][0]);
          }
        }
      }
    }
    apply_chain(band.out + channel, offsets.data(), tile);
  }
}

/// Covers a band with tiles, the last of which may overlap the one before.
template <int taps, int stride>
void slide(const DepthwiseBand& band) {
  for (std::int64_t line = 0; line < band.lines; ++line) {
    for (std::int64_t column = 0; column < band.width;) {
      const std::int64_t left = band.width - column;
      if (left > narrow_slide && left != 2 * narrow_slide && band.width >= wide_slide) {
        slide_tile<wide_slide, taps, stride>(band, line, std::min(column, band.width - wide_slide));
        column += wide_slide;
      } else {
        slide_tile<narrow_slide, taps, stride>(band, line,
                                               std::min(column, band.width - narrow_slide));
        column += narrow_slide;
      }
    }
  }
}

Slide slide_for(const Window& window) {
  if (window.dilation != 1 || window.stride > 2) {
    return nullptr;
  }
  switch (window.taps) {
    case 3:
      return window.stride == 1 ? slide<3, 1> : slide<3, 2>;
    case 5:
      return window.stride == 1 ? slide<5, 1> : slide<5, 2>;
    case 7:
      return window.stride == 1 ? slide<7, 1> : nullptr;
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace glueball::kernels::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::gemm {

HWY_EXPORT(slide_for);

Slide find_slide(const Window& window) { return HWY_DYNAMIC_DISPATCH(slide_for)(window); }

}  // namespace glueball::kernels::gemm
#endif
