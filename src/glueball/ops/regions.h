#pragma once

#include "glueball/engine/tensor.h"

// Features of regions of interest. `x` is (batch, channels, height, width), `boxes` is (n, 4) with
// (x1, y1, x2, y2) in each row, and `images` has the sample of each box, or -1 for a box that is
// only padding and gives zeros. The result is (n, channels, rows, columns), and channels-last in
// memory. Only `x` gets a gradient.

namespace glueball {

/// Options of `roi_align`.
struct RoiAlignOptions {
  /// The rows and the columns of bins, or one number for both.
  Dims output_size;
  /// What turns the boxes' units into pixels of `x`.
  double spatial_scale = 1;
  /// The samples along each axis of a bin. 0 takes its size in pixels, rounded up.
  std::int64_t sampling_ratio = 0;
  /// Whether pixel `i` is centred on `i + 0.5`. If not, it is on `i`, and no box is under a pixel.
  bool aligned = true;
};

/// The mean of bilinear samples in each bin. One more than a pixel outside the image counts as 0.
Tensor roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images,
                 const RoiAlignOptions& options);

/// The maximum of each bin, or 0 for one outside the image. A box is rounded to whole pixels, and
/// includes both of its ends.
Tensor roi_max_pool(const Tensor& x, const Tensor& boxes, const Tensor& images,
                    const Dims& output_size, double spatial_scale = 1);

}  // namespace glueball
