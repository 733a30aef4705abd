#include <gtest/gtest.h>

#include <string>

#include "glueball/hybrid/region.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/convolution.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// How many steps of the plan for `function` feed the next. It must give the bits that it does
/// eagerly.
int checked_joints(FunctionRef<Tensor()> function) {
  const Tensor expected = function();
  std::string plan;
  for_each_equivalent_machine([&] {
    Tensor result;
    plan = explain([&] { result = function(); });
    EXPECT_TRUE(same_bits(result, expected));
  });
  int joints = 0;
  for (std::size_t at = 0; (at = plan.find("band by band", at + 1)) != std::string::npos;) {
    ++joints;
  }
  return joints;
}

/// A pointwise layer that widens, a depthwise one, and a pointwise one that narrows.
struct Bottleneck {
  Tensor widened(const Tensor& x) const { return relu(convolution(x, widening) + bias); }
  Tensor narrowed(const Tensor& wide, ConvolutionOptions options = {.padding = {1}}) const {
    options.groups = 72;
    return convolution(relu(convolution(wide, depthwise, options) * bias), narrowing);
  }

  Tensor widening = sample({72, 10, 1, 1}, 2);
  Tensor depthwise = sample({72, 1, 3, 3}, 3);
  Tensor narrowing = sample({10, 72, 1, 1}, 4);
  Tensor bias = sample({72, 1, 1}, 5);
};

TEST(Pipeline, ABottleneckWithAResidualRunsInBands) {
  const Bottleneck block;
  for (const std::int64_t batch : {1, 3}) {
    const Tensor x = sample({batch, 10, 67, 41}, 1);
    const Tensor weight = sample({10, 10, 1, 1}, 6);
    const auto residual = [&] {
      // It dies in the last stage, while other bands have yet to read it in the first.
      const Tensor input = convolution(x, weight);
      return block.narrowed(block.widened(input)) + input;
    };
    EXPECT_EQ(checked_joints(residual), 2);
  }
}

TEST(Pipeline, BandsMeetWhateverTheWindow) {
  const Bottleneck block;
  const Tensor x = sample({1, 10, 101, 37}, 1);
  for (const ConvolutionOptions& options : {ConvolutionOptions{},
                                            {.stride = {2}, .padding = {1}},
                                            {.stride = {5, 1}},
                                            {.padding = {2, 0}, .dilation = {3, 1}},
                                            {.padding = {40, 1}}}) {
    EXPECT_GE(checked_joints([&] { return block.narrowed(block.widened(x), options); }), 1);
  }
}

TEST(Pipeline, PlainAndGroupedLayersAreStagesToo) {
  const Tensor x = sample({2, 3, 150, 131}, 1);
  const Tensor stem = sample({18, 3, 3, 3}, 2);
  const Tensor grouped = sample({12, 6, 5, 3}, 3);
  const auto layers = [&] {
    const Tensor y = relu(convolution(x, stem, {.stride = {2}, .padding = {1}}));
    return relu(convolution(y, grouped, {.padding = {2}, .groups = 3}));
  };
  EXPECT_EQ(checked_joints(layers), 1);
}

TEST(Pipeline, AnEpilogueThatIsNoChainOfChannelsStillRuns) {
  const Bottleneck block;
  const Tensor x = sample({1, 10, 67, 41}, 1);
  const Tensor map = sample({67, 41}, 6);
  EXPECT_EQ(checked_joints([&] { return block.narrowed(tanh(block.widened(x))); }), 2);
  EXPECT_EQ(checked_joints([&] { return block.narrowed(block.widened(x) * map); }), 2);
}

TEST(Pipeline, AResultWithAnotherReaderIsStoredWhole) {
  const Bottleneck block;
  const Tensor x = sample({1, 10, 67, 41}, 1);
  const auto twice = [&] {
    const Tensor wide = block.widened(x);
    return block.narrowed(wide) + convolution(wide, block.narrowing);
  };
  EXPECT_EQ(checked_joints(twice), 1);
  Tensor held;
  EXPECT_EQ(checked_joints([&] { return block.narrowed(held = block.widened(x)); }), 1);
  EXPECT_TRUE(same_bits(held, block.widened(x)));
}

}  // namespace
}  // namespace glueball::testing
