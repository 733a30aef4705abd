#pragma once

#include <cstdint>
#include <vector>

#include "glueball/data/dataset.h"
#include "glueball/data/image_transforms.h"
#include "glueball/ops/padding.h"

// Steps that prepare an image of the shape (height, width, channels) for a model. Each checks its
// options when it is made. The random ones take one draw of the default generator for each image.

namespace glueball::data::transforms {

/// The numbers from `low` to `high`.
struct Range {
  double low = 0;
  double high = 0;
};

/// Each of `steps` in turn.
Transform compose(std::vector<Transform> steps);

/// `data::resize`.
Transform resize(std::int64_t height, std::int64_t width, const ResizeOptions& options = {});

/// `data::resize_shorter_side`.
Transform resize_shorter_side(std::int64_t size, const ResizeOptions& options = {});

/// `data::center_crop`.
Transform center_crop(std::int64_t height, std::int64_t width);

/// Options of `random_crop`.
struct RandomCropOptions {
  /// Pixels that are added on every side first.
  std::int64_t padding = 0;
  PadMode mode = PadMode::constant;
  /// Their value, if the mode is constant.
  double value = 0;
};

/// A part of the image, at any place with equal probability.
Transform random_crop(std::int64_t height, std::int64_t width,
                      const RandomCropOptions& options = {});

/// Options of `random_resized_crop`.
struct RandomResizedCropOptions {
  /// The part's share of the image's area.
  Range scale = {0.08, 1};
  /// Its width over its height, whose logarithm is spread evenly.
  Range ratio = {3.0 / 4, 4.0 / 3};
  ResizeFilter filter = ResizeFilter::bilinear;
};

/// A part of random area and proportions, resized. If ten tries do not fit in the image, it is the
/// largest central part whose ratio is in range.
Transform random_resized_crop(std::int64_t height, std::int64_t width,
                              const RandomResizedCropOptions& options = {});

/// Swaps left and right, with the given probability.
Transform random_horizontal_flip(double probability = 0.5);

/// Swaps top and bottom, with the given probability.
Transform random_vertical_flip(double probability = 0.5);

/// Options of `color_jitter`: how far each of `ColorChange`'s values may be from no change.
struct ColorJitterOptions {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  /// At most 0.5.
  double hue = 0;
};

/// `adjust_colors` by random amounts, in a random order. No factor falls below 0.
Transform color_jitter(const ColorJitterOptions& options);

/// `data::to_tensor`.
Transform to_tensor();

/// `(x - mean) / stddev` for floats of the shape (channels, height, width), or a batch of such.
/// Each has a value for every channel, or one for all.
Transform normalize(const std::vector<double>& mean, const std::vector<double>& stddev);

}  // namespace glueball::data::transforms
