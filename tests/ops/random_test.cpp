#include "glueball/ops/random.h"

#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/reduction.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

TEST(Random, ADrawOfAnySizeTakesOneStepAtTheCall) {
  random::seed(3);
  const hybrid::Region region;
  random::uniform({1000});
  random::normal({0});
  dropout(ones({5}), 0);
  EXPECT_EQ(random::default_generator().state(), (random::Generator::State{.seed = 3, .draws = 3}));
}

TEST(Random, ARestoredStateRepeatsTheDraws) {
  random::Generator generator(9);
  const Tensor first = random::normal({8}, {.generator = &generator});
  const random::Generator::State state = generator.state();
  const Tensor second = random::normal({8}, {.generator = &generator});
  EXPECT_FALSE(same_bits(first, second));
  random::default_generator().set_state(state);
  EXPECT_TRUE(same_bits(random::normal({8}), second));
}

TEST(Random, InitializersHaveAStreamOfTheirOwnUnderTheSameSeed) {
  const auto initial = [] {
    return random::uniform({8}, {.generator = &random::initializer_generator()});
  };
  random::seed(5);
  const Tensors expected = {random::uniform({8}), initial()};
  EXPECT_FALSE(same_bits(expected[0], expected[1]));
  random::seed(5);
  EXPECT_TRUE(same_bits(initial(), expected[1]));
  EXPECT_TRUE(same_bits(random::uniform({8}), expected[0]));
  random::seed(6);
  EXPECT_FALSE(same_bits(initial(), expected[1]));
}

TEST(Random, ThreadsThatShareAGeneratorLoseNoStep) {
  random::Generator generator;
  const auto draw = [&] {
    for (int i = 0; i < 100'000; ++i) {
      generator.advance();
    }
  };
  std::thread other(draw);
  draw();
  other.join();
  EXPECT_EQ(generator.state().draws, 200'000);
}

TEST(Random, OnePlanServesEveryDrawAndRate) {
  const Tensor x = ones({64});
  auto drop = hybridize([&](double rate) { return dropout(x, rate); });
  const Tensor first = drop(0.5);
  const std::int64_t plans = hybrid::statistics().plans_made;
  EXPECT_FALSE(same_bits(drop(0.5), first));
  EXPECT_TRUE(same_bits(drop(1), zeros({64})));
  EXPECT_TRUE(same_bits(drop(0), x));
  EXPECT_EQ(hybrid::statistics().plans_made, plans);
}

TEST(Random, RoundingNeverReachesTheUpperBound) {
  random::seed(1);
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32}) {
    EXPECT_LT(max(random::uniform({50'000}, {.dtype = dtype})).item<double>(), 1);
    const Tensor coarse = random::uniform({50'000}, {.low = 8192, .high = 8256, .dtype = dtype});
    EXPECT_LT(max(coarse).item<double>(), 8256);
    EXPECT_GE(min(coarse).item<double>(), 8192);
  }
}

TEST(Random, NormalNumbersHaveTheMomentsAndTailsOfTheirDistribution) {
  random::seed(2);
  const Tensor x = random::normal({1'000'000});
  // Each bound is about four standard errors.
  EXPECT_NEAR(mean(x).item<double>(), 0, 4e-3);
  EXPECT_NEAR(var(x).item<double>(), 1, 6e-3);
  EXPECT_NEAR(mean(abs(x) > 3).item<double>(), std::erfc(3 / std::sqrt(2)), 2e-4);
}

TEST(Random, ImpossibleDistributionsAreNamed) {
  const auto refuses = raises<ValueError>;
  EXPECT_TRUE(refuses([] { random::uniform({1}, {.low = 2}); }, {"uniform", "[2, 1)"}));
  EXPECT_TRUE(refuses([] { random::uniform({1}, {.high = 1e39}); }, {"float32"}));
  EXPECT_TRUE(refuses([] { random::uniform({-1}); }, {"negative"}));
  EXPECT_TRUE(refuses([] { random::normal({1}, {.stddev = -1}); }, {"normal", "stddev"}));
  EXPECT_TRUE(refuses([] { random::bernoulli({1}, {.probability = NAN}); }, {"probability"}));
  EXPECT_TRUE(refuses([] { random::integers({1}, {.low = 3, .high = 3}); }, {"[3, 3)"}));
  EXPECT_TRUE(
      refuses([] { random::integers({1}, {.high = 257, .dtype = DType::uint8}); }, {"uint8"}));
  EXPECT_TRUE(refuses([] { dropout(ones({1}), 1.5); }, {"dropout", "1.5"}));
  EXPECT_TRUE(raises<TypeError>([] { random::normal({1}, {.dtype = DType::int32}); }, {"int32"}));
}

}  // namespace
}  // namespace glueball::testing
