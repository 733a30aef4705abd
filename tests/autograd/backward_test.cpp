#include "glueball/autograd/backward.h"

#include <gtest/gtest.h>

#include <thread>

#include "glueball/autograd/custom.h"
#include "glueball/autograd/modes.h"
#include "glueball/autograd/variable.h"
#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

Tensor variable(std::initializer_list<float> values, GradReq request = GradReq::write) {
  Tensor x = asarray(values);
  attach_grad(x, request);
  return x;
}

TEST(Backward, OverwritesUnlessAskedToAdd) {
  const Tensor written = variable({1, 2});
  const Tensor added = variable({3, 4}, GradReq::add);
  EXPECT_FALSE(grad_of(written).defined());
  const auto scope = autograd::record();
  backward(written * added);
  backward(written * added);
  EXPECT_TRUE(holds(grad_of(written), {2}, {3, 4}));
  EXPECT_TRUE(holds(grad_of(added), {2}, {2, 4}));
}

TEST(Backward, WeighsByTheHeadGradientAndSumsOverUses) {
  const Tensor x = variable({1, 2});
  const auto scope = autograd::record();
  const Tensor y = x * x + x;
  backward({y, y}, {.head_grads = {asarray({10.F, 100.F}), Tensor()}});
  EXPECT_TRUE(holds(grad_of(x), {2}, {33, 505}));
}

TEST(Backward, GivesZerosThroughAStepAndNothingThroughDetach) {
  const Tensor x = variable({1.5});
  const Tensor w = variable({2});
  const auto scope = autograd::record();
  backward(floor(x) * detach(w));
  EXPECT_TRUE(holds(grad_of(x), {1}, {0}));
  EXPECT_FALSE(grad_of(w).defined());
}

TEST(Backward, FreesTheTapeUnlessAskedToRetainIt) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const Tensor y = x * x;
  backward(y, {.retain_graph = true});
  backward(y);
  EXPECT_TRUE(holds(grad_of(x), {1}, {6}));
  EXPECT_TRUE(raises<Error>([&] { backward(y); }, {"freed", "multiply", "retain_graph"}));
}

TEST(Backward, TheTapeHoldsOnlyWhatGradientsRead) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const Tensor shifted = x + 1;
  const Tensor scaled = shifted * 2;
  EXPECT_TRUE(shifted.value()->references.unique());
  const Tensor squared = square(scaled);
  EXPECT_FALSE(scaled.value()->references.unique());
  backward(squared);
  EXPECT_TRUE(scaled.value()->references.unique());
}

TEST(Backward, AnUpdateInPlaceDoesNotDisturbTheTape) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  Tensor y = x + 1;
  y *= x;
  y += 1;
  backward(y);
  EXPECT_TRUE(holds(grad_of(x), {1}, {7}));
}

TEST(Backward, RunsInARegionIfTheForwardDid) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const Tensor eager = square(x);
  const Tensor hybrid = hybridize(square)(x) + 1;
  const std::int64_t before = hybrid::statistics().runs;
  backward(eager);
  EXPECT_EQ(hybrid::statistics().runs, before);
  backward(hybrid);
  EXPECT_EQ(hybrid::statistics().runs, before + 1);
}

TEST(Backward, WalksAndFreesALongTapeWithoutRecursion) {
  const Tensor x = variable({0});
  const auto scope = autograd::record();
  Tensor y = x;
  for (int i = 0; i < 200'000; ++i) {
    y = y + x;
  }
  backward(y, {.retain_graph = true});
  EXPECT_TRUE(holds(grad_of(x), {1}, {200'001}));
}

TEST(Backward, MistakesRaiseErrorsThatNameThem) {
  const Tensor x = variable({1, 2});
  EXPECT_TRUE(raises<Error>([&] { backward(x * 2); }, {"not on the tape", "record"}));
  EXPECT_TRUE(raises<ValueError>([&] { backward(x, {.head_grads = {ones({3})}}); }, {"(3,)"}));
  EXPECT_TRUE(raises<Error>([&] { autograd::grad({x}, {ones({2})}); }, {"attach_grad"}));
  Tensor integers = asarray({1});
  EXPECT_TRUE(raises<TypeError>([&] { attach_grad(integers); }, {"int32"}));
}

TEST(Backward, AnOperatorWithNothingToDoStillHonoursPause) {
  const Tensor x = variable({1});
  const Tensor constant = astype(x, DType::float32);
  const auto scope = autograd::record();
  backward(x * constant);
  EXPECT_TRUE(holds(grad_of(x), {1}, {1}));
}

TEST(Backward, APassCannotFreeTheTapeUnderAnother) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const auto reenter = [](const autograd::CustomContext& context) {
    backward(context.inputs[0]);
    return context.grads;
  };
  const Tensors y = autograd::custom_function("nested", {x * 2}, std::identity(), reenter);
  EXPECT_TRUE(raises<Error>([&] { backward(y); }, {"another pass", "multiply", "detach"}));
}

TEST(Modes, NestAndBelongToOneThread) {
  const auto recording = autograd::record();
  EXPECT_TRUE(autograd::is_recording() && autograd::is_training());
  std::thread([] { EXPECT_FALSE(autograd::is_recording() || autograd::is_training()); }).join();
  {
    const auto predicting = autograd::predict_mode();
    EXPECT_TRUE(autograd::is_recording() && !autograd::is_training());
    const auto paused = autograd::pause({.train_mode = true});
    EXPECT_TRUE(!autograd::is_recording() && autograd::is_training());
  }
  EXPECT_TRUE(autograd::is_recording() && autograd::is_training());
}

TEST(Grad, ReachesAnyRecordedTensorAndStoresNothing) {
  const Tensor x = variable({2});
  const Tensor unused = variable({5, 6});
  const auto scope = autograd::record();
  const Tensor middle = x * 3;
  const Tensors found = autograd::grad({square(middle)}, {middle, x, unused});
  EXPECT_TRUE(holds(found[0], {1}, {12}));
  EXPECT_TRUE(holds(found[1], {1}, {36}));
  EXPECT_TRUE(holds(found[2], {2}, {0, 0}));
  EXPECT_FALSE(grad_of(x).defined());
}

TEST(Grad, GoesToAnyOrderInBothModes) {
  for (const bool hybrid : {false, true}) {
    const hybrid::Region region(hybrid);
    const Tensor x = variable({2});
    const auto scope = autograd::record();
    Tensor y = x * x * x;
    for (const double expected : {12, 12, 6, 0, 0}) {
      y = autograd::grad({y}, {x}, {.create_graph = true})[0];
      EXPECT_TRUE(holds(y, {1}, {expected}));
    }
  }
}

TEST(CustomFunction, ReplacesTheGradientAndCanBeDifferentiatedAgain) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const Tensors y = autograd::custom_function(
      "odd", {x}, [](const Tensors& in) { return Tensors{floor(in[0]), in[0]}; },
      [](const autograd::CustomContext& c) {
        return Tensors{c.grads[0] * square(c.inputs[0]) + c.grads[1]};
      });
  const Tensor first = autograd::grad({y[0]}, {x}, {.create_graph = true})[0];
  EXPECT_TRUE(holds(first, {1}, {9}));
  EXPECT_TRUE(holds(autograd::grad({first}, {x})[0], {1}, {6}));
}

TEST(CustomFunction, AMissingOrMisshapenGradientRaises) {
  const Tensor x = variable({3});
  const auto scope = autograd::record();
  const auto differentiate = [&](autograd::CustomGradient gradient) {
    backward(autograd::custom_function("mine", {x}, std::identity(), std::move(gradient)));
  };
  EXPECT_TRUE(raises<Error>([&] { differentiate(nullptr); }, {"mine", "no gradient"}));
  const auto misshapen = [](const autograd::CustomContext&) { return Tensors{ones({2})}; };
  EXPECT_TRUE(raises<ValueError>([&] { differentiate(misshapen); }, {"mine", "(1,)", "(2,)"}));
  EXPECT_FALSE(grad_of(x).defined());
}

}  // namespace
}  // namespace glueball::testing
