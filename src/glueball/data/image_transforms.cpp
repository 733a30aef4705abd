#include "glueball/data/image_transforms.h"

#include <cmath>

#include "glueball/base/float_environment.h"
#include "glueball/data/image_shapes.h"
#include "glueball/engine/value.h"
#include "glueball/kernels/resample.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/shape.h"

namespace glueball::data {
namespace {

Dims checked_dims(std::string_view who, const Tensor& image, std::int64_t height,
                  std::int64_t width) {
  Dims dims = image_dims(who, image);
  check_sides(who, height, width);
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

/// The taps that make `to` pixels of `from`. The weights of each run add up to one.
kernels::Taps taps_for(std::int64_t from, std::int64_t to, ResizeFilter filter) {
  const double scale = static_cast<double>(from) / to;
  const double stretch = std::max(scale, 1.0);
  const double reach = (filter == ResizeFilter::bilinear ? 1 : 2) * stretch;
  kernels::Taps taps;
  for (std::int64_t position = 0; position < to; ++position) {
    if (filter == ResizeFilter::nearest || from == to) {
      taps.runs.push_back({(2 * position + 1) * from / (2 * to), 1});
      taps.weights.push_back(1);
      continue;
    }
    const double centre = (position + 0.5) * scale;
    const auto first = std::max<std::int64_t>(0, std::floor(centre - reach + 0.5));
    const auto end = std::min<std::int64_t>(from, std::floor(centre + reach + 0.5));
    taps.runs.push_back({first, end - first});
    double total = 0;
    for (std::int64_t i = first; i < end; ++i) {
      total += taps.weights.emplace_back(kernel(filter, (i + 0.5 - centre) / stretch));
    }
    for (float& weight : std::span(taps.weights).last(end - first)) {
      weight /= total;
    }
  }
  return taps;
}

/// `image` with the samples of each row side by side. A crop has them so, and is not copied.
Tensor with_dense_rows(const Tensor& image) {
  const engine::Layout& layout = engine::layout_of(image);
  const bool dense =
      layout.strides[1] == layout.dims[2] && (layout.strides[2] == 1 || layout.dims[2] == 1);
  return dense ? image : contiguous(image);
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
  // The kernel changes the height first, which is the wrong order for a wide image that gets tall.
  constexpr std::int64_t lopsided = 16;
  if (height * dims[1] / lopsided > std::max(dims[0] * dims[1], height * width)) {
    return contiguous(swapaxes(resize(swapaxes(image, 0, 1), width, height, options), 0, 1));
  }
  const Tensor source = with_dense_rows(image);
  const kernels::PixelRows rows = {.dtype = dtype,
                                   .first = engine::read(source),
                                   .stride = engine::layout_of(source).strides[0],
                                   .width = dims[1],
                                   .channels = dims[2]};
  return engine::make_tensor(engine::Layout::dense(dtype, wanted), [&](std::byte* out) {
    const StandardFloatEnvironment standard;
    kernels::resample(rows, taps_for(dims[0], height, options.filter),
                      taps_for(dims[1], width, options.filter), out);
  });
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
