#include "glueball/kernels/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <vector>

#include "support/machines.h"
#include "support/philox.h"

namespace glueball::kernels {
namespace {

// Both halves of both numbers matter, and the key's low word carries in its first step.
constexpr RandomKey key{.seed = 0x01234567'F9ABCDEF, .draw = 0xFEDCBA98'76543210};

// Enough for several threads, with a ragged end.
constexpr std::int64_t count = 30'011;

constexpr testing::PhiloxStream stream{key.seed, key.draw};

template <class T>
std::vector<T> filled(decltype(fill_uniform) fill, std::int64_t size) {
  std::vector<T> values(size);
  fill(key, dtype_of<T>(), size, values.data());
  return values;
}

template <class T>
class RandomFloats : public ::testing::Test {};
using Floats = ::testing::Types<float, double>;
TYPED_TEST_SUITE(RandomFloats, Floats);

TYPED_TEST(RandomFloats, UniformNumbersAreTheWordsOfRandom123) {
  std::vector<TypeParam> expected(count);
  for (std::int64_t i = 0; i < count; ++i) {
    expected[i] = stream.unit<TypeParam>(i);
  }
  testing::for_each_target([&](const SimdTarget&) {
    testing::for_each_thread_count(
        [&] { EXPECT_EQ(filled<TypeParam>(fill_uniform, count), expected); });
  });
}

TYPED_TEST(RandomFloats, NormalNumbersAreBoxMullerPairs) {
  using T = TypeParam;
  testing::for_each_target([](const SimdTarget&) {
    const std::vector<T> values = filled<T>(fill_normal, count);
    for (std::int64_t i = 0; i < count; ++i) {
      const double radius = std::hypot(stream.normal<T>(i), stream.normal<T>(i ^ 1));
      ASSERT_NEAR(values[i], stream.normal<T>(i), radius * 8 * std::numeric_limits<T>::epsilon());
    }
  });
}

TYPED_TEST(RandomFloats, ANormalNumberDependsOnNeitherTheMachineNorTheSizeOfItsDraw) {
  const auto whole = filled<TypeParam>(fill_normal, count);
  testing::for_each_equivalent_machine([&] {
    for (const std::int64_t size : {std::int64_t{1}, std::int64_t{19}, count}) {
      EXPECT_EQ(filled<TypeParam>(fill_normal, size),
                std::vector(whole.begin(), whole.begin() + size));
    }
  });
}

TEST(RandomPlanes, HoldTheSameNumbersWithTheirChannelsLast) {
  // Planes that start inside a block, and patches that are cut short both ways.
  constexpr Planes planes{.batch = 3, .channels = 19, .pixels = 301};
  std::vector<float> expected(planes.batch * planes.channels * planes.pixels);
  for (std::int64_t i = 0; i < std::ssize(expected); ++i) {
    const std::int64_t pixel = i / planes.channels;
    const std::int64_t plane = pixel / planes.pixels * planes.channels + i % planes.channels;
    expected[i] = stream.unit<float>(plane * planes.pixels + pixel % planes.pixels);
  }
  testing::for_each_equivalent_machine([&] {
    std::vector<float> values(expected.size());
    fill_uniform_channels_last(key, planes, values.data());
    EXPECT_EQ(values, expected);
  });
}

TEST(RandomIntegers, AreTheTopBitsOfTheirBlocksForAPowerOfTwo) {
  std::vector<std::int64_t> expected(count);
  for (std::int64_t i = 0; i < count; ++i) {
    expected[i] =
        static_cast<std::int64_t>(stream.word64(2 * i + 1) >> 1) - (std::int64_t{1} << 62);
  }
  testing::for_each_equivalent_machine([&] {
    std::vector<std::int64_t> values(count);
    fill_integers(key, -(std::int64_t{1} << 62), std::int64_t{1} << 62, count, values.data());
    EXPECT_EQ(values, expected);
  });
}

}  // namespace
}  // namespace glueball::kernels
