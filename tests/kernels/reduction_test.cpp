#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "glueball/kernels/reduction/channels.h"
#include "glueball/kernels/reduction/reduce.h"
#include "support/machines.h"

namespace glueball::kernels {
namespace {

// Rows and columns; lengths around a vector, the lanes, a block and a block of blocks; and widths
// around a vector, each size of run and a tile.
const std::vector<ReductionExtents> all_extents = {
    {3, 0, 1},    {3, 1, 1},       {5, 7, 1},      {2, 15, 1},   {2, 16, 1},  {2, 29, 1},
    {3, 512, 1},  {3, 513, 1},     {90, 777, 1},   {2, 0, 3},    {2, 1, 2},   {3, 5, 3},
    {2, 9, 7},    {2, 17, 16},     {1, 40, 33},    {2, 530, 65}, {1, 3, 130}, {1, 19, 300},
    {2, 35, 515}, {1, 262'700, 1}, {1, 262'700, 2}};

template <class T>
std::vector<T> noise(std::int64_t count, double centre, double spread, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::vector<T> values(count);
  for (T& value : values) {
    value = static_cast<T>(centre + spread * (static_cast<double>(engine()) / 2147483647.5 - 1));
  }
  return values;
}

// The order as reduce.h words it.
template <class T, class Fold>
T fold_in_order(const std::vector<T>& sequence, T identity, Fold fold) {
  std::vector<T> results;
  for (std::size_t first = 0; first == 0 || first < sequence.size(); first += 512) {
    std::array<T, 16> lanes;
    lanes.fill(identity);
    for (std::size_t i = first; i < std::min(sequence.size(), first + 512); ++i) {
      lanes[i % 16] = fold(lanes[i % 16], sequence[i]);
    }
    for (int half = 8; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) {
        lanes[lane] = fold(lanes[lane], lanes[lane + half]);
      }
    }
    results.push_back(lanes[0]);
  }
  return results.size() == 1 ? results[0] : fold_in_order(results, identity, fold);
}

template <class T, class Fold>
std::vector<T> reference(const std::vector<T>& x, const ReductionExtents& extents, T identity,
                         Fold fold) {
  std::vector<T> results;
  for (std::int64_t outer = 0; outer < extents.outer; ++outer) {
    for (std::int64_t inner = 0; inner < extents.inner; ++inner) {
      std::vector<T> sequence(extents.length);
      for (std::int64_t i = 0; i < extents.length; ++i) {
        sequence[i] = x[(outer * extents.length + i) * extents.inner + inner];
      }
      results.push_back(fold_in_order(sequence, identity, fold));
    }
  }
  return results;
}

template <class T>
std::vector<T> reduced(Reduction reduction, const std::vector<T>& x,
                       const ReductionExtents& extents) {
  std::vector<T> results(extents.outer * extents.inner, T(-7));
  reduce_floats(reduction, dtype_of<T>(), x.data(), extents, results.data());
  return results;
}

// Sums use no fused multiply-add, so the target without one gives the same bits too.
void on_every_machine(FunctionRef<void()> check) {
  testing::for_each_target([&](const SimdTarget&) { testing::for_each_thread_count(check); });
}

template <class T, class Fold>
void expect_the_order(Reduction reduction, T identity, Fold fold) {
  for (const ReductionExtents& extents : all_extents) {
    const auto x = noise<T>(extents.outer * extents.length * extents.inner, 1, 0.01);
    const std::vector<T> expected = reference(x, extents, identity, fold);
    on_every_machine([&] {
      EXPECT_EQ(reduced(reduction, x, extents), expected)
          << extents.outer << " x " << extents.length << " x " << extents.inner;
    });
  }
}

template <class T>
class FloatReduction : public ::testing::Test {};
using Floats = ::testing::Types<float, double>;
TYPED_TEST_SUITE(FloatReduction, Floats);

TYPED_TEST(FloatReduction, RowsAndColumnsFollowTheOneOrder) {
  using T = TypeParam;
  constexpr T infinity = std::numeric_limits<T>::infinity();
  expect_the_order(Reduction::sum, T(0), std::plus<T>());
  expect_the_order(Reduction::product, T(1), std::multiplies<T>());
  expect_the_order(Reduction::max, -infinity, [](T a, T b) { return std::max(a, b); });
  expect_the_order(Reduction::min, infinity, [](T a, T b) { return std::min(a, b); });
}

TYPED_TEST(FloatReduction, ExtremesFindANanOrASignedZeroAtAnyPosition) {
  using T = TypeParam;
  constexpr std::int64_t n = 37;
  const auto diagonal = [](T on, T off) {
    std::vector<T> x(n * n, off);
    for (std::int64_t i = 0; i < n; ++i) {
      x[i * n + i] = on;
    }
    return x;
  };
  testing::for_each_target([&](const SimdTarget&) {
    for (const ReductionExtents extents : {ReductionExtents{n, n, 1}, ReductionExtents{1, n, n}}) {
      for (std::int64_t i = 0; i < n; ++i) {
        EXPECT_TRUE(std::isnan(reduced(Reduction::max, diagonal(NAN, 1), extents)[i]));
        EXPECT_TRUE(std::isnan(reduced(Reduction::min, diagonal(NAN, 1), extents)[i]));
        EXPECT_FALSE(std::signbit(reduced(Reduction::max, diagonal(0.0, -0.0), extents)[i]));
        EXPECT_TRUE(std::signbit(reduced(Reduction::min, diagonal(-0.0, 0.0), extents)[i]));
      }
    }
  });
}

TYPED_TEST(FloatReduction, ChannelSumsFollowTheSameOrder) {
  using T = TypeParam;
  for (const ReductionExtents& given : all_extents) {
    const ReductionExtents extents{.length = given.length + 1, .inner = given.inner};
    const ChannelArray array{dtype_of<T>(), extents.length, extents.inner};
    const auto x = noise<T>(array.rows * array.channels, 3, 1);
    const auto g = noise<T>(array.rows * array.channels, 0, 1, 2);
    const auto column_sums = [&](const std::function<T(std::size_t)>& term, T divisor) {
      std::vector<T> terms(x.size());
      for (std::size_t i = 0; i < x.size(); ++i) {
        terms[i] = term(i);
      }
      std::vector<T> sums = reference(terms, extents, T(0), std::plus<T>());
      for (T& sum : sums) {
        sum /= divisor;
      }
      return sums;
    };
    const auto mean = column_sums([&](std::size_t i) { return x[i]; }, array.rows);
    const auto centred = [&](std::size_t i) { return x[i] - mean[i % array.channels]; };
    const std::array expected = {
        mean, column_sums([&](std::size_t i) { return centred(i) * centred(i); }, array.rows),
        column_sums([&](std::size_t i) { return g[i]; }, 1),
        column_sums([&](std::size_t i) { return g[i] * centred(i); }, 1)};
    on_every_machine([&] {
      std::array<std::vector<T>, 4> results;
      results.fill(std::vector<T>(array.channels));
      channel_moments(array, x.data(), results[0].data(), results[1].data());
      channel_sums(array, g.data(), x.data(), mean.data(), results[2].data(), results[3].data());
      EXPECT_EQ(results, expected) << array.rows << " x " << array.channels;
    });
  }
}

TEST(Reduction, ALongFloat32SumStaysAccurate) {
  // A single running sum would be off by 15%.
  const std::vector<float> x(20'000'000, 0.1F);
  EXPECT_NEAR(reduced(Reduction::sum, x, {.length = std::ssize(x)})[0], 2e6, 2);
}

TEST(Reduction, IntegersAndPositionsMatchPlainLoops) {
  for (const ReductionExtents& extents : all_extents) {
    if (extents.length == 0) {
      continue;
    }
    const auto x = noise<std::int8_t>(extents.outer * extents.length * extents.inner, 0, 127);
    std::vector<std::int64_t> sums(extents.outer * extents.inner);
    std::vector<std::int64_t> positions(sums.size());
    for (std::int64_t i = 0; i < std::ssize(sums); ++i) {
      const std::int8_t* first =
          &x[i / extents.inner * extents.length * extents.inner + i % extents.inner];
      for (std::int64_t k = 0; k < extents.length; ++k) {
        sums[i] += first[k * extents.inner];
        positions[i] =
            first[k * extents.inner] < first[positions[i] * extents.inner] ? k : positions[i];
      }
    }
    std::vector<std::int64_t> results(sums.size());
    reduce_integers(Reduction::sum, DType::int8, x.data(), extents, results.data());
    EXPECT_EQ(results, sums);
    locate_extremes(Reduction::min, DType::int8, x.data(), extents, results.data());
    EXPECT_EQ(results, positions);
  }
}

}  // namespace
}  // namespace glueball::kernels
