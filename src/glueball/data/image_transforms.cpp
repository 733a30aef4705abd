#include "glueball/data/image_transforms.h"

#include <cmath>
#include <limits>

#include "glueball/base/fail.h"
#include "glueball/ops/indexing.h"

namespace glueball::data {
namespace {

/// The longest side that a PNG can have. Two such multiply without overflow.
constexpr std::int64_t max_side = std::numeric_limits<std::int32_t>::max();

Dims checked_dims(std::string_view who, const Tensor& image, std::int64_t height,
                  std::int64_t width) {
  Dims dims = image.shape().dims();
  if (dims.size() != 3 || product(dims) == 0 || std::max(dims[0], dims[1]) > max_side) {
    fail("{}: it takes an image of the shape (height, width, channels), not {}", who, dims);
  }
  if (std::min(height, width) < 1 || std::max(height, width) > max_side) {
    fail("{}: each side must be from 1 to {}, not {}", who, max_side, Dims{height, width});
  }
  return dims;
}

double kernel(ResizeFilter filter, double distance) {
  const double x = std::abs(distance);
  if (filter == ResizeFilter::bilinear) {
    return std::max(0.0, 1 - x);
  }
  if (x < 1) {
    return (1.5 * x - 2.5) * x * x + 1;
  }
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// The run of old pixels that makes a new one, with weights that add up to one.
struct Taps {
  std::int64_t first = 0;
  std::vector<float> weights;
};

Taps taps_for(std::int64_t position, std::int64_t from, std::int64_t to, ResizeFilter filter) {
  if (filter == ResizeFilter::nearest || from == to) {
    return {(2 * position + 1) * from / (2 * to), {1}};
  }
  const double scale = static_cast<double>(from) / to;
  const double centre = (position + 0.5) * scale;
  const double stretch = std::max(scale, 1.0);
  const double reach = (filter == ResizeFilter::bilinear ? 1 : 2) * stretch;
  Taps taps = {.first = std::max<std::int64_t>(0, std::floor(centre - reach + 0.5))};
  const std::int64_t end = std::min<std::int64_t>(from, std::floor(centre + reach + 0.5));
  double total = 0;
  for (std::int64_t i = taps.first; i < end; ++i) {
    total += taps.weights.emplace_back(kernel(filter, (i + 0.5 - centre) / stretch));
  }
  for (float& weight : taps.weights) {
    weight /= total;
  }
  return taps;
}

/// The samples of an image, in row-major order.
struct Samples {
  Dims dims;
  std::vector<float> values;
};

Samples resample(const Samples& image, int axis, std::int64_t size, ResizeFilter filter) {
  const std::int64_t outer = axis == 0 ? 1 : image.dims[0];
  const std::int64_t length = image.dims[axis];
  const std::int64_t inner = product(image.dims) / (outer * length);
  Samples result = {image.dims, std::vector<float>(outer * size * inner)};
  result.dims[axis] = size;
  std::vector<Taps> all_taps(size);
  for (std::int64_t position = 0; position < size; ++position) {
    all_taps[position] = taps_for(position, length, size, filter);
  }
  float* to = result.values.data();
  for (std::int64_t line = 0; line < outer; ++line) {
    for (const Taps& taps : all_taps) {
      const float* from = &image.values[(line * length + taps.first) * inner];
      for (const float weight : taps.weights) {
        for (std::int64_t i = 0; i < inner; ++i) {
          to[i] += weight * *from++;
        }
      }
      to += inner;
    }
  }
  return result;
}

template <class T>
Tensor rounded(const Samples& image) {
  std::vector<T> values(image.values.size());
  std::transform(image.values.begin(), image.values.end(), values.begin(), [](float value) {
    return static_cast<T>(std::clamp<float>(value + 0.5F, 0, std::numeric_limits<T>::max()));
  });
  return asarray(values, image.dims);
}

}  // namespace

Tensor resize(const Tensor& image, std::int64_t height, std::int64_t width,
              const ResizeOptions& options) {
  const Dims dims = checked_dims("resize", image, height, width);
  const DType dtype = image.dtype();
  if (dtype != DType::uint8 && dtype != DType::uint16 && dtype != DType::float32) {
    fail<TypeError>("resize: the image must be uint8, uint16 or float32, not {}", dtype);
  }
  const Dims wanted = {height, width, dims[2]};
  check_shape("resize", wanted);
  Samples samples = {dims, image.to_vector<float>()};
  // In this order the image between the passes is no larger than the larger end.
  const int first = height * dims[1] <= dims[0] * width ? 0 : 1;
  for (const int axis : {first, 1 - first}) {
    samples = resample(samples, axis, wanted[axis], options.filter);
  }
  if (dtype == DType::float32) {
    return asarray(samples.values, wanted);
  }
  return dtype == DType::uint8 ? rounded<std::uint8_t>(samples) : rounded<std::uint16_t>(samples);
}

Tensor resize_shorter_side(const Tensor& image, std::int64_t size, const ResizeOptions& options) {
  const Dims dims = checked_dims("resize_shorter_side", image, size, size);
  const std::int64_t shorter = std::min(dims[0], dims[1]);
  return resize(image, dims[0] * size / shorter, dims[1] * size / shorter, options);
}

Tensor center_crop(const Tensor& image, std::int64_t height, std::int64_t width) {
  const Dims dims = checked_dims("center_crop", image, height, width);
  if (height > dims[0] || width > dims[1]) {
    fail("center_crop: cannot cut {} out of an image of {}; resize it first", Dims{height, width},
         Dims{dims[0], dims[1]});
  }
  const std::int64_t top = (dims[0] - height) / 2;
  const std::int64_t left = (dims[1] - width) / 2;
  return image[{Slice(top, top + height), Slice(left, left + width)}];
}

}  // namespace glueball::data
