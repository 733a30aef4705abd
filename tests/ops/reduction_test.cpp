#include "glueball/ops/reduction.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();

// The same tensor, with its axes in memory in `order`.
Tensor stored_as(const Tensor& x, const Dims& order) {
  Dims inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    inverse[order[i]] = static_cast<std::int64_t>(i);
  }
  return permute_dims(contiguous(permute_dims(x, order)), inverse);
}

Tensor gradient(const std::function<Tensor(const Tensor&)>& function, Tensor x) {
  attach_grad(x);
  const auto scope = autograd::record();
  return autograd::grad({function(x)}, {x})[0];
}

TEST(Reduction, NoBitDependsOnTheMemoryOrderForAnySetOfAxes) {
  const Tensor x = sample({5, 3, 19, 11}, 1);
  for (int subset = 0; subset < 16; ++subset) {
    Dims axes;
    for (int axis = 0; axis < 4; ++axis) {
      if ((subset >> axis & 1) != 0) {
        axes.push_back(axis);
      }
    }
    const auto results = [&](const Tensor& t) { return Tensors{sum(t, axes), argmax(t, axes)}; };
    Dims order = {0, 1, 2, 3};
    while (std::next_permutation(order.begin(), order.end())) {
      EXPECT_TRUE(same_bits(results(stored_as(x, order)), results(x)))
          << to_string(axes) << " stored as " << to_string(order);
    }
  }
}

TEST(Reduction, ALargeBiasGradientIsTheSameChannelsLastOnEveryMachine) {
  for (const int channels : {1, 3, 16}) {
    const Tensor x = sample({24, channels, 28, 28}, channels);
    const Tensor expected = sum(x, {0, 2, 3});
    const Tensor channels_last = stored_as(x, {0, 2, 3, 1});
    for_each_equivalent_machine(
        [&] { EXPECT_TRUE(same_bits(sum(channels_last, {0, 2, 3}), expected)); });
  }
}

TEST(Reduction, ASamplesResultDoesNotDependOnTheBatch) {
  const Tensor one = sample({1, 700, 3}, 2);
  const Tensor batch = broadcast_to(one, {40, 700, 3});
  const auto expect_repeated = [](const Tensor& many, const Tensor& single) {
    EXPECT_TRUE(same_bits(many, broadcast_to(single, many.shape())));
  };
  for_each_thread_count([&] {
    expect_repeated(mean(batch, 1), mean(one, 1));
    expect_repeated(var(batch, {1, 2}), var(one, {1, 2}));
    expect_repeated(softmax(batch, 1), softmax(one, 1));
    expect_repeated(log_softmax(batch, 2), log_softmax(one, 2));
  });
}

TEST(Reduction, AxesAreAllOfThemOneOrAList) {
  const Tensor x = asarray({1.F, 2.F, 3.F, 4.F, 5.F, 6.F}, {2, 3});
  EXPECT_TRUE(holds(sum(x), {}, {21}));
  EXPECT_TRUE(holds(sum(x, all_axes, {.keepdims = true}), {1, 1}, {21}));
  EXPECT_TRUE(holds(sum(x, 0), {3}, {5, 7, 9}));
  EXPECT_TRUE(holds(sum(x, {-1}), {2}, {6, 15}));
  EXPECT_TRUE(holds(sum(x, {}), {2, 3}, {1, 2, 3, 4, 5, 6}));
}

TEST(Reduction, SixteenBitMeansAndTheirGradientsSurviveACountBeyondTheirRange) {
  const Tensor x = full({1 << 17}, 3, DType::float16);
  EXPECT_EQ(mean(x).item<double>(), 3);
  EXPECT_EQ(max(gradient([](const Tensor& t) { return mean(t); }, x)).item<double>(), 0x1p-17);
  EXPECT_EQ(stddev(astype(asarray({-1000, 1000}), DType::float16)).item<double>(), 1000);
}

TEST(Reduction, VarianceSurvivesALargeMean) {
  EXPECT_EQ(var(asarray({1e6F - 1, 1e6F + 1})).item<double>(), 1);
}

TEST(Reduction, IntegerSumsWrap) {
  constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(sum(asarray<std::int64_t>({largest, 2})).item<std::int64_t>(), -largest);
}

TEST(Reduction, NoElementsGiveNumPysAnswers) {
  EXPECT_TRUE(std::isnan(mean(zeros({0})).item<double>()));
  EXPECT_EQ(logsumexp(zeros({0})).item<double>(), -inf);
  EXPECT_EQ(var(asarray({1.F, 2.F}), 0, {.correction = 3}).item<double>(), inf);
  EXPECT_TRUE(holds(max(zeros({0, 3}), 1), {0}, {}));
  EXPECT_TRUE(raises<ValueError>([] { max(zeros({0, 3}), 0); }, {"max", "(0, 3)"}));
  EXPECT_TRUE(raises<ValueError>([] { argmin(zeros({0})); }, {"argmin", "no elements"}));
}

TEST(Reduction, TheFirstNanIsTheExtreme) {
  const Tensor x = asarray({1.F, NAN, 9.F, NAN, -9.F});
  EXPECT_EQ(argmax(x).item<int>(), 1);
  EXPECT_EQ(argmin(x).item<int>(), 1);
}

TEST(Reduction, TiesShareTheGradientOfAnExtreme) {
  EXPECT_TRUE(holds(gradient([](const Tensor& x) { return max(x); }, asarray({3.F, 1.F, 3.F})), {3},
                    {0.5, 0, 0.5}));
}

TEST(Reduction, AProductWithZerosHasTheRightGradientsOfEachOrder) {
  Tensor x = asarray({2.F, 0.F, 5.F, 0.F, 3.F, 0.F}, {2, 3});
  attach_grad(x);
  const auto scope = autograd::record();
  const Tensor first = autograd::grad({prod(x, 1)}, {x}, {.create_graph = true})[0];
  EXPECT_TRUE(holds(first, {2, 3}, {0, 10, 0, 0, 0, 0}));
  // For a row (a, b, c), the gradient of bc + ac + ab is (b + c, a + c, a + b).
  const Tensor second = autograd::grad({first}, {x}, {.create_graph = true})[0];
  EXPECT_TRUE(holds(second, {2, 3}, {5, 7, 2, 3, 0, 3}));
  EXPECT_TRUE(holds(autograd::grad({second}, {x})[0], {2, 3}, {2, 2, 2, 2, 2, 2}));
}

TEST(Reduction, AProductThatUnderflowsOrIsInfiniteStillHasItsGradient) {
  const Tensor x = asarray<float>({0x1p-100F, 0x1p-90F, INFINITY, 2}, {2, 2});
  EXPECT_TRUE(holds(gradient([](const Tensor& t) { return prod(t, 1); }, x), {2, 2},
                    {0x1p-90, 0x1p-100, 2, inf}));
}

TEST(Reduction, LogSumExpKeepsInfinities) {
  EXPECT_TRUE(
      holds(logsumexp(asarray({-inf, -inf, inf, 1.0, -inf, 2.0}, {3, 2}), 1), {3}, {-inf, inf, 2}));
}

TEST(Reduction, BadAxesAndShapesAreNamed) {
  const Tensor x = zeros({2, 3});
  EXPECT_TRUE(raises<IndexError>([&] { sum(x, 2); }, {"sum", "axis 2", "rank 2"}));
  EXPECT_TRUE(raises<ValueError>([&] { var(x, {1, -1}); }, {"var", "twice"}));
  EXPECT_TRUE(raises<ValueError>([&] { sum_to(x, {4, 2, 3}); }, {"sum_to", "(4, 2, 3)"}));
  EXPECT_TRUE(raises<IndexError>([&] { softmax(x, -3); }, {"softmax", "axis -3"}));
}

TEST(Softmax, MaskedElementsGetNothingAndPassNothingBack) {
  const Tensor x = asarray({7.0, -inf, 7.0});
  const Tensor weights = asarray({1.0, 5.0, 3.0});
  EXPECT_TRUE(holds(softmax(x), {3}, {0.5, 0, 0.5}));
  EXPECT_TRUE(is_close(log_softmax(x), {{3}, {-std::log(2), -inf, -std::log(2)}}, 1e-15));
  EXPECT_TRUE(holds(gradient([&](const Tensor& t) { return softmax(t) * weights; }, x), {3},
                    {-0.5, 0, 0.5}));
}

TEST(Softmax, ALogProbabilityNearZeroKeepsItsDigits) {
  const double likeliest = log_softmax(asarray({0.0, -40.0})).to_vector<double>()[0];
  EXPECT_NEAR(likeliest / -std::exp(-40.0), 1, 1e-15);
}

TEST(Softmax, ANanOrAFullMaskSpoilsItsOwnRowOnly) {
  const Tensor x = asarray<double>({NAN, 1, 1, NAN, -inf, -inf, 1, 1}, {4, 2});
  for_each_target([&](const SimdTarget&) {
    EXPECT_TRUE(is_close(softmax(x), {{4, 2}, {NAN, NAN, NAN, NAN, NAN, NAN, 0.5, 0.5}}, 0));
  });
}

}  // namespace
}  // namespace glueball::testing
