#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "glueball/data/image_transforms.h"
#include "glueball/ops/creation.h"
#include "support/machines.h"

namespace glueball::testing {
namespace {

struct Sides {
  std::int64_t height;
  std::int64_t width;
};

/// The share of each of `from` pixels in pixel `place` of `to`, under a triangle.
std::vector<double> triangle(std::int64_t from, std::int64_t to, std::int64_t place) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double centre = (static_cast<double>(place) + 0.5) * scale;
  std::vector<double> shares;
  double total = 0;
  for (std::int64_t i = 0; i < from; ++i) {
    const double distance = std::abs(static_cast<double>(i) + 0.5 - centre);
    total += shares.emplace_back(std::max(0.0, 1 - distance / std::max(scale, 1.0)));
  }
  for (double& share : shares) {
    share /= total;
  }
  return shares;
}

std::vector<double> plain_bilinear(const Tensor& image, Sides to) {
  const std::vector<double> samples = image.to_vector<double>();
  const std::int64_t channels = image.size(2);
  std::vector<double> result(to.height * to.width * channels);
  for (std::int64_t pixel = 0; pixel < to.height * to.width; ++pixel) {
    const std::vector<double> down = triangle(image.size(0), to.height, pixel / to.width);
    const std::vector<double> across = triangle(image.size(1), to.width, pixel % to.width);
    for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
      const std::int64_t source = i / channels;
      result[pixel * channels + i % channels] +=
          down[source / std::ssize(across)] * across[source % std::ssize(across)] * samples[i];
    }
  }
  return result;
}

/// Noise with much black and white, on which a cubic overshoots both ends.
Tensor noise(Sides sides, std::int64_t channels, DType dtype, double white) {
  std::vector<double> samples;
  for (std::int64_t i = 0; i < sides.height * sides.width * channels; ++i) {
    samples.push_back(std::clamp(static_cast<double>(i * i * 7919 % 101) / 50 - 0.5, 0.0, 1.0) *
                      white);
  }
  return astype(asarray(samples, {sides.height, sides.width, channels}), dtype);
}

void check_on_every_target(const Tensor& image, Sides to, double tolerance) {
  const auto resized = [&](data::ResizeFilter filter) {
    return data::resize(image, to.height, to.width, {filter}).to_vector<double>();
  };
  const std::vector<double> bilinear = resized(data::ResizeFilter::bilinear);
  const std::vector<double> bicubic = resized(data::ResizeFilter::bicubic);
  const std::vector<double> expected = plain_bilinear(image, to);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(bilinear[i], expected[i], tolerance);
  }
  for_each_target([&](const SimdTarget&) {
    EXPECT_EQ(resized(data::ResizeFilter::bilinear), bilinear);
    EXPECT_EQ(resized(data::ResizeFilter::bicubic), bicubic);
  });
}

TEST(Resize, GivesThePlainLoopsPixelsAndTheSameBitsOnEveryTarget) {
  // The rows are shorter than any vector, and longer than the widest by a part of one.
  for (const Sides from : {Sides{3, 1}, Sides{9, 37}}) {
    for (const Sides to : {Sides{2, 3}, Sides{11, 21}}) {
      for (const std::int64_t channels : {1, 3, 4, 5}) {
        check_on_every_target(noise(from, channels, DType::uint8, 255), to, 0.501);
        check_on_every_target(noise(from, channels, DType::uint16, 65535), to, 0.55);
        check_on_every_target(noise(from, channels, DType::float32, 1), to, 1e-6);
      }
    }
  }
}

}  // namespace
}  // namespace glueball::testing
