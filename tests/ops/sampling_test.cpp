#include "glueball/ops/sampling.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

// Each count must be within four standard deviations of its binomial mean.
void expect_share(int count, int draws, double probability) {
  EXPECT_NEAR(count, draws * probability, 4 * std::sqrt(draws * probability * (1 - probability)));
}

void expect_classes(const std::vector<double>& logits, const std::vector<double>& probabilities) {
  constexpr int draws = 20'000;
  random::seed(1);
  const Tensor rows = broadcast_to(asarray(logits), {draws, logits.size()});
  std::vector<int> counts(logits.size());
  for (const int drawn : random::categorical(rows).to_vector<int>()) {
    ++counts.at(drawn);
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    expect_share(counts[i], draws, probabilities[i]);
  }
}

TEST(Categorical, ClassesComeAsOftenAsTheSoftmaxSays) {
  expect_classes({900, 900 + std::log(6), 900 + std::log(3)}, {0.1, 0.6, 0.3});
}

TEST(Categorical, InfinitiesAndNanGiveAValidClass) {
  expect_classes({-HUGE_VAL, 0, -HUGE_VAL, 0, -HUGE_VAL}, {0, 0.5, 0, 0.5, 0});
  expect_classes({5, HUGE_VAL, 0}, {0, 1, 0});
  expect_classes({-HUGE_VAL, -HUGE_VAL}, {0.5, 0.5});
  expect_classes({0, std::nan(""), 9}, {1, 0, 0});
}

TEST(Categorical, TheResultLacksTheLastAxis) {
  EXPECT_TRUE(same_bits(random::categorical(ones({1})), zeros({}, DType::int64)));
  EXPECT_TRUE(same_bits(random::categorical(ones({2, 0, 3})), zeros({2, 0}, DType::int64)));
}

TEST(Permutation, EveryOrderIsEquallyLikely) {
  constexpr int draws = 12'000;
  random::seed(2);
  std::map<std::vector<int>, int> counts;
  for (int i = 0; i < draws; ++i) {
    ++counts[random::permutation(4).to_vector<int>()];
  }
  EXPECT_EQ(counts.size(), 24U);
  for (const auto& [order, count] : counts) {
    expect_share(count, draws, 1.0 / 24);
  }
}

TEST(Permutation, HoldsEachNumberOnceAndMovesWholeRows) {
  EXPECT_TRUE(same_bits(sort(random::permutation(1000)), arange(1000)));
  EXPECT_TRUE(holds(random::permutation(0), {0}, {}));
  const Tensor x = sample({9, 2}, 1);
  random::seed(3);
  const Tensor order = random::permutation(9);
  random::seed(3);
  EXPECT_TRUE(same_bits(random::permutation(x), x[order]));
}

TEST(Sampling, EachDrawIsOneStepOfItsGeneratorAndTheSameInEveryMode) {
  const auto draw = [] {
    random::Generator generator(4);
    Tensors drawn = {random::categorical(sample({50, 7}, 1, DType::float16), {&generator}),
                     random::permutation(50, {&generator})};
    EXPECT_EQ(generator.state().draws, 2U);
    return drawn;
  };
  const Tensors expected = draw();
  for_each_equivalent_machine([&] { EXPECT_TRUE(same_bits(hybridize(draw)(), expected)); });
}

TEST(Sampling, BadShapesRaiseBeforeAnyDraw) {
  random::seed(0);
  EXPECT_TRUE(raises<ValueError>([] { random::categorical(ones({})); }, {"categorical", "()"}));
  EXPECT_TRUE(raises<ValueError>([] { random::categorical(ones({2, 0})); }, {"(2, 0)"}));
  EXPECT_TRUE(raises<ValueError>([] { random::permutation(-1); }, {"permutation", "negative"}));
  EXPECT_TRUE(raises<ValueError>([] { random::permutation(ones({})); }, {"permutation", "rank 0"}));
  EXPECT_EQ(random::default_generator().state().draws, 0U);
}

}  // namespace
}  // namespace glueball::testing
