#include "glueball/kernels/pooling/pooling.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "support/machines.h"

namespace glueball::kernels {
namespace {

// Every geometry that the kernels accept: gaps, overlaps, windows that hang over the padding, and
// windows with no tap in the input.
PoolAxis random_axis(std::mt19937& engine) {
  const auto draw = [&](std::int64_t count) { return static_cast<std::int64_t>(engine() % count); };
  PoolAxis axis{.size = 1 + draw(3),
                .stride = 1 + draw(3),
                .dilation = 1 + draw(2),
                .padding_before = draw(3),
                .padding_after = draw(3)};
  const std::int64_t reach = (axis.size - 1) * axis.dilation + 1;
  const std::int64_t padding = axis.padding_before + axis.padding_after;
  axis.input = std::max<std::int64_t>(reach - padding, 1) + draw(7);
  axis.output = (axis.input + padding - reach + draw(axis.stride)) / axis.stride + 1;
  return axis;
}

struct Window {
  std::vector<std::int64_t> taps;
  std::int64_t counted = 0;
};

// The window of element `index` of the output, by trying each of its taps.
Window window_of(const Pooling& pooling, std::int64_t index) {
  const std::int64_t channel = index % pooling.channels;
  std::array<std::int64_t, 3> place{};
  index /= pooling.channels;
  for (int a = 2; a >= 0; --a) {
    place[a] = index % pooling.axes[a].output;
    index /= pooling.axes[a].output;
  }
  Window window;
  const auto& [depth, height, width] = pooling.axes;
  for (std::int64_t tap = 0; tap < depth.size * height.size * width.size; ++tap) {
    const std::array steps = {tap / width.size / height.size, tap / width.size % height.size,
                              tap % width.size};
    std::int64_t pixel = index;
    bool in_input = true;
    bool in_padded = true;
    for (int a = 0; a < 3; ++a) {
      const PoolAxis& axis = pooling.axes[a];
      const std::int64_t at =
          place[a] * axis.stride + steps[a] * axis.dilation - axis.padding_before;
      in_input = in_input && at >= 0 && at < axis.input;
      in_padded = in_padded && at < axis.input + axis.padding_after;
      pixel = pixel * axis.input + at;
    }
    window.counted += pooling.count_padding ? in_padded : in_input;
    if (in_input) {
      window.taps.push_back(pixel * pooling.channels + channel);
    }
  }
  return window;
}

template <class T>
struct Results {
  Results(std::size_t inputs, std::size_t outputs, T fill)
      : largest(outputs, fill),
        gathered(outputs, fill),
        averages(outputs, fill),
        scattered(inputs, fill),
        shared(inputs, fill) {}
  std::vector<T> largest, gathered, averages, scattered, shared;
};

// The maxima choose by `x`; everything else reads `values` or `g`.
template <class T>
Results<T> by_plain_loops(const Pooling& pooling, const std::vector<T>& x,
                          const std::vector<T>& values, const std::vector<T>& g) {
  Results<T> results(x.size(), g.size(), 0);
  for (std::int64_t i = 0; i < std::ssize(g); ++i) {
    const Window window = window_of(pooling, i);
    if (window.taps.empty()) {
      results.largest[i] = -INFINITY;
      continue;
    }
    std::int64_t winner = window.taps[0];
    for (const std::int64_t tap : window.taps) {
      winner = x[tap] > x[winner] || std::isnan(x[tap]) ? tap : winner;
      results.averages[i] += values[tap];
      results.shared[tap] += g[i] / window.counted;
    }
    results.averages[i] /= window.counted;
    results.largest[i] = x[winner];
    results.gathered[i] = values[winner];
    results.scattered[winner] += g[i];
  }
  return results;
}

template <class T>
void expect_plain_loops(const Pooling& pooling, std::mt19937& engine) {
  std::int64_t inputs = pooling.batch * pooling.channels;
  std::int64_t outputs = inputs;
  for (const PoolAxis& axis : pooling.axes) {
    inputs *= axis.input;
    outputs *= axis.output;
  }
  const auto numbers = [&](std::int64_t count, const std::vector<T>& choices) {
    std::vector<T> result(count);
    std::generate(result.begin(), result.end(), [&] { return choices[engine() % choices.size()]; });
    return result;
  };
  const auto x = numbers(inputs, {-INFINITY, -2, -1, -1, -0.0, 0, 1, 1, 2, 2, 3, NAN});
  const auto values = numbers(inputs, {0.1, 0.7, -1.3, 2.9, 1e-3, 5.3, -0.6});
  const auto g = numbers(outputs, {0.3, -0.9, 1.1, 7.7, 1e-4});
  const Results<T> expected = by_plain_loops(pooling, x, values, g);
  testing::for_each_target([&](const SimdTarget&) {
    testing::for_each_thread_count([&] {
      Results<T> results(inputs, outputs, 99);
      max_pool(pooling, x.data(), results.largest.data());
      gather_winners(pooling, x.data(), values.data(), results.gathered.data());
      scatter_winners(pooling, x.data(), g.data(), results.scattered.data());
      average_pool(pooling, values.data(), results.averages.data());
      scatter_averages(pooling, g.data(), results.shared.data());
      EXPECT_EQ(std::memcmp(results.largest.data(), expected.largest.data(), outputs * sizeof(T)),
                0);
      EXPECT_EQ(results.gathered, expected.gathered);
      EXPECT_EQ(results.scattered, expected.scattered);
      EXPECT_EQ(results.averages, expected.averages);
      EXPECT_EQ(results.shared, expected.shared);
    });
  });
}

TEST(Pooling, MatchesPlainLoopsWithTiesNansAndAnyGeometry) {
  std::mt19937 engine(5);
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    Pooling pooling{.dtype = trial % 2 == 0 ? DType::float32 : DType::float64,
                    .batch = 2,
                    .channels = 1 + trial % 19,
                    .count_padding = trial % 4 < 2};
    for (int a = trial % 3; a < 3; ++a) {
      pooling.axes[a] = random_axis(engine);
    }
    (trial % 2 == 0 ? expect_plain_loops<float> : expect_plain_loops<double>)(pooling, engine);
  }
}

TEST(Pooling, ThreadsShareOutOverlappingWindowsWithoutChangingABit) {
  std::mt19937 engine(6);
  const PoolAxis axis{
      .input = 28, .output = 14, .size = 3, .stride = 2, .padding_before = 1, .padding_after = 1};
  expect_plain_loops<float>({.batch = 7, .channels = 20, .axes = {PoolAxis(), axis, axis}}, engine);
}

}  // namespace
}  // namespace glueball::kernels
