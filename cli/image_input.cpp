#include "cli/image_input.h"

#include <cmath>

#include "cli/terminal.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/data/image.h"
#include "glueball/data/image_transforms.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::cli {
namespace {

/// What an input takes. A size is `unknown_size` where any will do.
struct Frame {
  bool channels_last = false;
  std::int64_t channels = unknown_size;
  std::int64_t height = unknown_size;
  std::int64_t width = unknown_size;
};

Frame stated_frame(const symbol::Variable& input, bool channels_last) {
  const std::optional<Dims>& stated = input.shape ? input.shape : input.example;
  if (!stated) {
    return {.channels_last = channels_last};
  }
  const Dims& shape = *stated;
  if (shape.size() != 4) {
    fail("the input '{}' has the shape {}, which is no batch of images; give it a .npy file",
         input.name, symbol::shape_text(shape, input.axis_names));
  }
  const auto holds_colours = [](std::int64_t size) { return size == 1 || size == 3; };
  if (channels_last || (!holds_colours(shape[1]) && holds_colours(shape[3]))) {
    return {.channels_last = true, .channels = shape[3], .height = shape[1], .width = shape[2]};
  }
  return {.channels = shape[1], .height = shape[2], .width = shape[3]};
}

Frame frame_for(const symbol::Variable& input, const ImageFlags& flags) {
  Frame frame = stated_frame(input, flags.channels_last);
  if (flags.grey || flags.bgr) {
    frame.channels = flags.grey ? 1 : 3;
  }
  if (!flags.size.empty()) {
    const Dims size = parse_sizes("--size", flags.size);
    if (size.size() > 2 || product(size) == 0) {
      fail("--size: write HEIGHT or HEIGHT,WIDTH, from 1 up, not '{}'", flags.size);
    }
    frame.height = size[0];
    frame.width = size[size.size() - 1];
  }
  if (flags.stretch && frame.height == unknown_size && frame.width == unknown_size) {
    fail("--stretch: the model states no size for '{}', so give one with --size", input.name);
  }
  return frame;
}

/// `image` at the frame's size. A side that the frame leaves open keeps its proportion.
Tensor fitted(const Tensor& image, const Frame& frame, const ImageFlags& flags) {
  const Dims dims = image.shape().dims();
  // The scale is `to / from`, kept as a fraction so that the side that decides it comes out exact.
  double to = flags.resize;
  double from = std::min(dims[0], dims[1]);
  if (flags.resize == 0) {
    if (frame.height == unknown_size && frame.width == unknown_size) {
      return image;
    }
    const bool by_height = 1.0 * frame.height / dims[0] > 1.0 * frame.width / dims[1];
    to = by_height ? frame.height : frame.width;
    from = dims[by_height ? 0 : 1];
  }
  const auto scaled = [&](int axis, std::int64_t wanted) {
    return flags.stretch && wanted != unknown_size
               ? wanted
               : std::max(1.0, std::floor(dims[axis] * to / from));
  };
  const double height = scaled(0, frame.height);
  const double width = scaled(1, frame.width);
  if (height * width > data::ImageOptions().max_pixels) {
    fail("scaling the image to {:.0f} by {:.0f} would take too much memory", height, width);
  }
  if (height < frame.height || width < frame.width) {
    fail("--resize {} makes the image {} high and {} wide, which is too small to crop {} from",
         flags.resize, height, width, symbol::shape_text({frame.height, frame.width}));
  }
  return data::center_crop(data::resize(image, height, width),
                           frame.height == unknown_size ? height : frame.height,
                           frame.width == unknown_size ? width : frame.width);
}

Tensor per_channel(std::string_view flag, const std::string& text, std::int64_t channels) {
  const std::vector<double> numbers = parse_numbers(flag, text);
  if (numbers.size() != 1 && std::ssize(numbers) != channels) {
    fail("{}: it has {} numbers, but the image has {}", flag, numbers.size(),
         channels == 1 ? "one channel" : "three channels");
  }
  if (flag == "--std" && std::ranges::count(numbers, 0.0) > 0) {
    fail("--std: cannot divide by 0");
  }
  return asarray(numbers);
}

/// In float64, so that the result is rounded once whatever the model's dtype.
Tensor normalized(const Tensor& image, const ImageFlags& flags) {
  const std::int64_t channels = image.size(2);
  Tensor x = astype(flags.bgr ? flip(image, {2}) : image, DType::float64);
  if (!flags.mean.empty()) {
    x = x - per_channel("--mean", flags.mean, channels);
  }
  if (!flags.scale.empty()) {
    x = x * per_channel("--scale", flags.scale, channels);
  }
  if (!flags.stddev.empty()) {
    x = x / per_channel("--std", flags.stddev, channels);
  }
  return x;
}

Tensor as_batch(const Tensor& image, const Frame& frame) {
  return expand_dims(frame.channels_last ? image : permute_dims(image, {2, 0, 1}), 0);
}

bool accepts(const Symbol& model, const std::string& input, const Dims& shape) try {
  model.infer_shape({{input, shape}});
  return true;
} catch (const ValueError&) {
  return false;
}

/// How much of an image fits a model's weights.
enum class Fit : std::uint8_t { nothing, channels, all };

Fit fit_of(const Tensor& image, const Frame& frame, const Symbol& model, const std::string& input) {
  if (accepts(model, input, as_batch(image, frame).shape().dims())) {
    return Fit::all;
  }
  Dims any_size = {1, unknown_size, unknown_size, unknown_size};
  any_size[frame.channels_last ? 3 : 1] = image.size(2);
  return accepts(model, input, any_size) ? Fit::channels : Fit::nothing;
}

}  // namespace

Tensor image_input(const std::string& path, const ImageFlags& flags, const symbol::Variable& input,
                   const Symbol& model) {
  const DType dtype = input.dtype.value_or(DType::float32);
  if (!is_floating(dtype) && !(flags.mean + flags.scale + flags.stddev).empty()) {
    fail("the input '{}' is {}, so it takes no --mean, --scale or --std", input.name, dtype);
  }
  if (dtype == DType::boolean || dtype == DType::int8) {
    fail("the input '{}' is {}, which cannot hold the pixels of {}", input.name, dtype, path);
  }
  const Frame frame = frame_for(input, flags);
  const auto load = [&](bool grey) {
    const auto mode = grey ? data::ImageMode::grey : data::ImageMode::rgb;
    return fitted(data::load_image(path, {.mode = mode}), frame, flags);
  };
  Tensor image = load(frame.channels == 1);
  Fit fit = fit_of(image, frame, model, input.name);
  // A graph that states no shapes still tells its channels, through its first weights.
  if (fit != Fit::all && frame.channels == unknown_size) {
    const Tensor grey = load(true);
    if (const Fit grey_fit = fit_of(grey, frame, model, input.name); grey_fit > fit) {
      image = grey;
      fit = grey_fit;
    }
  }
  if (fit == Fit::channels && frame.height == unknown_size) {
    report("note", "the model may need another size of image, which --size gives");
  }
  return astype(as_batch(normalized(image, flags), frame), dtype);
}

}  // namespace glueball::cli
