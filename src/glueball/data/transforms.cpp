#include "glueball/data/transforms.h"

#include <cmath>

#include "glueball/data/image_colors.h"
#include "glueball/data/image_shapes.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/rearranging.h"

namespace glueball::data::transforms {
namespace {

/// The numbers of one draw from the default generator, handed out in turn.
class Draw {
 public:
  explicit Draw(int count)
      : numbers_(random::uniform({count}, {.dtype = DType::float64}).to_vector<double>()) {}

  double within(Range range) { return range.low + (range.high - range.low) * numbers_[next_++]; }
  /// An integer from 0 to `most`, inclusive.
  std::int64_t up_to(std::int64_t most) {
    return std::min(most, static_cast<std::int64_t>(numbers_[next_++] * (most + 1)));
  }

 private:
  std::vector<double> numbers_;
  std::size_t next_ = 0;
};

/// `image`, unless it has the look of what `to_tensor` gives. A step would take such an image's
/// channels for its rows, and a horizontal flip would turn it upside down.
const Tensor& channels_last(std::string_view who, const Tensor& image) {
  constexpr std::int64_t most_channels = 4;
  constexpr std::int64_t least_side = 8;
  const Dims dims = image.shape().dims();
  if (is_floating(image.dtype()) && dims.size() == 3 && dims[0] <= most_channels &&
      std::min(dims[1], dims[2]) >= least_side) {
    fail(
        "{}: it takes an image of the shape (height, width, channels), but {} has its channels "
        "first; to_tensor comes once, after the crops, flips and resizing",
        who, dims);
  }
  return image;
}

Tensor crop_anywhere(const Tensor& image, std::int64_t height, std::int64_t width, Draw& draw) {
  const std::int64_t top = draw.up_to(image.size(0) - height);
  const std::int64_t left = draw.up_to(image.size(1) - width);
  return image[{Slice(top, top + height), Slice(left, left + width)}];
}

/// `value` as a scalar of `dtype`, which must be able to hold it.
Tensor fill_for(DType dtype, double value) {
  Tensor scalar = astype(asarray(value), dtype);
  if (!is_floating(dtype) && scalar.item<double>() != value) {
    fail("random_crop: an image of {} cannot hold the value {}", dtype, value);
  }
  return scalar;
}

Tensor random_part(const Tensor& image, const RandomResizedCropOptions& options) {
  constexpr std::string_view who = "random_resized_crop";
  constexpr int tries = 10;
  const Dims dims = image_dims(who, channels_last(who, image));
  const auto [least, most] = options.ratio;
  Draw draw(2 * tries + 2);
  for (int i = 0; i < tries; ++i) {
    const double area = draw.within(options.scale) * dims[0] * dims[1];
    const double ratio = std::exp(draw.within({std::log(least), std::log(most)}));
    const double height = std::round(std::sqrt(area / ratio));
    const double width = std::round(std::sqrt(area * ratio));
    if (height >= 1 && height <= dims[0] && width >= 1 && width <= dims[1]) {
      return crop_anywhere(image, height, width, draw);
    }
  }
  return data::center_crop(image, std::clamp<double>(std::round(dims[1] / least), 1, dims[0]),
                           std::clamp<double>(std::round(dims[0] * most), 1, dims[1]));
}

void check_range(std::string_view name, Range range) {
  if (!(range.low > 0 && range.low <= range.high && std::isfinite(range.high))) {
    fail("random_resized_crop: {} must be two numbers above 0, the smaller first, not ({}, {})",
         name, range.low, range.high);
  }
}

Transform random_flip(std::string_view who, int axis, double probability) {
  if (!(probability >= 0 && probability <= 1)) {
    fail("{}: the probability must be from 0 to 1, not {}", who, probability);
  }
  return [=](const Tensor& image) {
    image_dims(who, channels_last(who, image));
    return Draw(1).within({0, 1}) < probability ? flip(image, {axis}) : image;
  };
}

/// The amounts that `color_jitter` draws from for one kind of change.
struct Jitter {
  ColorChange::Kind kind;
  Range range;
};

std::vector<Jitter> jitters_of(const ColorJitterOptions& options) {
  using enum ColorChange::Kind;
  std::vector<Jitter> jitters;
  const auto add_factor = [&](ColorChange::Kind kind, std::string_view name, double reach) {
    if (!(reach >= 0 && std::isfinite(reach))) {
      fail("color_jitter: {} must be finite and at least 0, not {}", name, reach);
    }
    jitters.push_back({kind, {std::max(0.0, 1 - reach), 1 + reach}});
  };
  add_factor(brightness, "brightness", options.brightness);
  add_factor(contrast, "contrast", options.contrast);
  add_factor(saturation, "saturation", options.saturation);
  if (!(options.hue >= 0 && options.hue <= 0.5)) {
    fail("color_jitter: hue must be from 0 to 0.5, not {}", options.hue);
  }
  jitters.push_back({hue, {-options.hue, options.hue}});
  std::erase_if(jitters,
                [](const Jitter& jitter) { return jitter.range.low == jitter.range.high; });
  return jitters;
}

}  // namespace

Transform compose(std::vector<Transform> steps) {
  if (std::ranges::any_of(steps, std::logical_not())) {
    fail("compose: one of the steps is an empty function");
  }
  return [steps = std::move(steps)](const Tensor& image) {
    Tensor result = image;
    for (const Transform& step : steps) {
      result = step(result);
    }
    return result;
  };
}

Transform resize(std::int64_t height, std::int64_t width, const ResizeOptions& options) {
  check_sides("resize", height, width);
  return [=](const Tensor& image) {
    return data::resize(channels_last("resize", image), height, width, options);
  };
}

Transform resize_shorter_side(std::int64_t size, const ResizeOptions& options) {
  check_sides("resize_shorter_side", size, size);
  return [=](const Tensor& image) {
    return data::resize_shorter_side(channels_last("resize_shorter_side", image), size, options);
  };
}

Transform center_crop(std::int64_t height, std::int64_t width) {
  check_sides("center_crop", height, width);
  return [=](const Tensor& image) {
    return data::center_crop(channels_last("center_crop", image), height, width);
  };
}

Transform random_crop(std::int64_t height, std::int64_t width, const RandomCropOptions& options) {
  check_sides("random_crop", height, width);
  if (options.padding < 0 || options.padding > max_side) {
    fail("random_crop: padding must be from 0 to {}, not {}", max_side, options.padding);
  }
  if (options.value != 0 && options.mode != PadMode::constant) {
    fail("random_crop: value needs the constant mode");
  }
  return [=](const Tensor& image) {
    const Dims dims = image_dims("random_crop", channels_last("random_crop", image));
    const std::int64_t margin = options.padding;
    if (height > dims[0] + 2 * margin || width > dims[1] + 2 * margin) {
      fail("random_crop: cannot cut {} out of an image of {} with a padding of {}",
           Dims{height, width}, Dims{dims[0], dims[1]}, margin);
    }
    const std::vector<PadWidth> widths = {{margin, margin}, {margin, margin}, {0, 0}};
    Tensor padded = image;
    if (margin > 0) {
      padded = options.mode == PadMode::constant
                   ? pad(image, widths, fill_for(image.dtype(), options.value))
                   : pad(image, widths, options.mode);
    }
    Draw draw(2);
    return crop_anywhere(padded, height, width, draw);
  };
}

Transform random_resized_crop(std::int64_t height, std::int64_t width,
                              const RandomResizedCropOptions& options) {
  check_sides("random_resized_crop", height, width);
  check_range("scale", options.scale);
  check_range("ratio", options.ratio);
  return [=](const Tensor& image) {
    return data::resize(random_part(image, options), height, width, {options.filter});
  };
}

Transform random_horizontal_flip(double probability) {
  return random_flip("random_horizontal_flip", 1, probability);
}

Transform random_vertical_flip(double probability) {
  return random_flip("random_vertical_flip", 0, probability);
}

Transform color_jitter(const ColorJitterOptions& options) {
  return [jitters = jitters_of(options)](const Tensor& image) {
    Draw draw(2 * std::ssize(jitters));
    std::vector<ColorChange> changes;
    for (const auto& [kind, range] : jitters) {
      const ColorChange change = {kind, draw.within(range)};
      changes.insert(changes.begin() + draw.up_to(std::ssize(changes)), change);
    }
    return adjust_colors(channels_last("color_jitter", image), changes);
  };
}

Transform to_tensor() {
  return [](const Tensor& image) { return data::to_tensor(channels_last("to_tensor", image)); };
}

Transform normalize(const std::vector<double>& mean, const std::vector<double>& stddev) {
  const std::int64_t channels = std::max(std::ssize(mean), std::ssize(stddev));
  const auto fits = [&](std::int64_t count) { return count == 1 || count == channels; };
  if (channels == 0 || !fits(std::ssize(mean)) || !fits(std::ssize(stddev))) {
    fail(
        "normalize: mean has {} values and stddev {}; each needs one for every channel, or one "
        "for all",
        mean.size(), stddev.size());
  }
  if (!std::ranges::all_of(mean, [](double value) { return std::isfinite(value); }) ||
      !std::ranges::all_of(stddev,
                           [](double value) { return value > 0 && std::isfinite(value); })) {
    fail("normalize: mean must be finite, and stddev finite and above 0");
  }
  return [channels, means = asarray(mean, {mean.size(), 1, 1}),
          spreads = asarray(stddev, {stddev.size(), 1, 1})](const Tensor& x) {
    if (!is_floating(x.dtype())) {
      fail<TypeError>("normalize: the image must be floats, not {}; put to_tensor first",
                      x.dtype());
    }
    if (x.rank() < 3 || (channels > 1 && x.size(-3) != channels)) {
      fail("normalize: the shape must end in ({}, height, width), but it is {}", channels,
           x.shape());
    }
    return (x - astype(means, x.dtype())) / astype(spreads, x.dtype());
  };
}

}  // namespace glueball::data::transforms
