#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

// Pooling of regions of images. Images and results are dense and channels-last.

namespace glueball::kernels {

/// Regions, each cut into `rows` by `columns` bins.
struct Regions {
  /// Float32 or float64, for the elements and the corners.
  DType dtype;
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
  std::int64_t count;
  std::int64_t rows;
  std::int64_t columns;
  /// Four for each region, which `scale` turns into pixels.
  const void* corners;
  /// The image of each region, or -1 for a region of zeros.
  const std::int64_t* images;
  double scale;
};

/// Where the samples of a bin lie.
struct BinSampling {
  /// How many there are along each axis, or 0 for about one a pixel.
  std::int64_t ratio;
  /// Whether pixel `i` is centred on `i + 0.5`, and not on `i`.
  bool aligned;
};

/// The mean of each bin's bilinear samples.
void align_regions(const Regions& regions, BinSampling sampling, const void* x, void* pooled);

/// The transpose of `align_regions`.
void spread_regions(const Regions& regions, BinSampling sampling, const void* pooled, void* x);

/// The largest element of each bin of whole pixels, or NaN if it has one, or 0 if it is empty.
void max_of_regions(const Regions& regions, const void* x, void* pooled);

/// The place in memory of each element that `max_of_regions` chooses, or -1.
void winners_of_regions(const Regions& regions, const void* x, std::int64_t* places);

}  // namespace glueball::kernels
