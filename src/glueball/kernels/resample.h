#pragma once

#include <cstdint>
#include <vector>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// The run of old pixels that makes each new one along an axis.
struct Taps {
  struct Run {
    std::int64_t first = 0;
    std::int64_t count = 0;
  };
  std::vector<Run> runs;
  /// The weights of all the runs, one after another.
  std::vector<float> weights;
};

/// Rows of pixels whose samples lie side by side.
struct PixelRows {
  /// uint8, uint16 or float32.
  DType dtype = DType::uint8;
  const void* first = nullptr;
  /// Elements from one row to the next. It may be negative.
  std::int64_t stride = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
};

/// Writes the dense image that `down` and then `across` make of `image`, in its dtype. Sums are
/// float32, in the order of the taps and without fusing, and integers are rounded at the end.
void resample(const PixelRows& image, const Taps& down, const Taps& across, void* out);

}  // namespace glueball::kernels
