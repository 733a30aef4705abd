#include "glueball/params/parameter.h"

#include <cmath>

#include "glueball/autograd/backward.h"
#include "glueball/autograd/modes.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/shape.h"
#include "glueball/params/observer.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

void backward_of_triple(const Parameter& parameter) {
  const auto recording = autograd::record();
  backward(3 * parameter.data());
}

TEST(Parameter, GradientsOverwriteUnlessAskedToAdd) {
  const Parameter w({1}, {.init = init::Constant(2)});
  EXPECT_FALSE(w.grad().defined());
  backward_of_triple(w);
  backward_of_triple(w);
  EXPECT_TRUE(holds(w.grad(), {1}, {3}));
  w.set_grad_req(GradReq::add);
  backward_of_triple(w);
  EXPECT_TRUE(holds(w.grad(), {1}, {6}));
  w.set_grad({});
  EXPECT_FALSE(w.grad().defined());
}

TEST(Parameter, UnfreezingRestoresAccumulation) {
  const Parameter w({1}, {.init = init::Constant(2), .grad_req = GradReq::add});
  w.set_frozen(true);
  EXPECT_FALSE(w.data().edge().node);
  w.set_frozen(false);
  backward_of_triple(w);
  backward_of_triple(w);
  EXPECT_TRUE(holds(w.grad(), {1}, {6}));
}

TEST(Parameter, StateAndIntegersNeverBecomeTrainable) {
  for (const Parameter& fixed : {Parameter::holding(ones({1}), {.kind = ParameterKind::state}),
                                 Parameter::holding(ones({1}, DType::int32))}) {
    fixed.set_grad_req(GradReq::add);
    EXPECT_EQ(fixed.grad_req(), GradReq::null);
    EXPECT_FALSE(fixed.data().edge().node);
  }
}

TEST(Parameter, ATensorTakenEarlierIsASnapshot) {
  const Parameter w = Parameter::holding(asarray({1.f}));
  Tensor before = w.data();
  w.set_data(asarray({2.f}));
  EXPECT_TRUE(holds(before, {1}, {1}));
  before = w.data();
  before += 5;
  EXPECT_TRUE(holds(w.data(), {1}, {2}));
}

TEST(Parameter, SetDataRefusesAnotherShapeOrDtype) {
  const Parameter w({2}, {.init = init::Constant(1), .name = "w"});
  EXPECT_TRUE(raises<ValueError>([&] { w.set_data(ones({3})); }, {"w:", "(2,)", "(3,)"}));
  EXPECT_TRUE(raises<TypeError>([&] { w.set_data(ones({2}, DType::float64)); },
                                {"float32", "float64", "astype"}));
  EXPECT_TRUE(raises<TypeError>([&] { w.update_state(zeros({2})); }, {"weight"}));
  EXPECT_TRUE(holds(w.data(), {2}, {1, 1}));
}

TEST(Parameter, SetDataForgetsHowTheValueWasComputed) {
  const Parameter source = Parameter::holding(ones({1}));
  const Parameter w = Parameter::holding(ones({1}));
  const auto recording = autograd::record();
  w.set_data(2 * source.data());
  backward_of_triple(w);
  EXPECT_TRUE(holds(w.grad(), {1}, {3}));
  EXPECT_FALSE(source.grad().defined());
}

TEST(Parameter, SetDataStoresADenseValueWithoutRunningTheGraph) {
  const Parameter w = Parameter::unshaped();
  const std::int64_t runs = hybrid::statistics().runs;
  {
    const hybrid::Region region;
    w.set_data(broadcast_to(asarray({1.f, 2.f}) * 2, {2, 2}));
    EXPECT_EQ(hybrid::statistics().runs, runs);
  }
  EXPECT_TRUE(holds(w.data(), {2, 2}, {2, 4, 2, 4}));
  EXPECT_FALSE(engine::layout_of(w.data()).is_broadcast());
  EXPECT_NE(w.data().value()->storage->pack_cache(), nullptr);
}

TEST(Parameter, WaitsForItsUnknownSizes) {
  const Parameter w({unknown_size, unknown_size}, {.init = init::Constant(7)});
  w.complete_shape({1, unknown_size});
  EXPECT_TRUE(raises<Error>([&] { w.data(); }, {"(1, ?)", "no value yet"}));
  EXPECT_TRUE(raises<ValueError>([&] { w.complete_shape({2, 2}); }, {"(1, ?)", "(2, 2)"}));
  w.complete_shape({1, 2});
  EXPECT_TRUE(holds(w.data(), {1, 2}, {7, 7}));
}

TEST(Parameter, RefusesImpossibleShapesAndInitialisers) {
  EXPECT_THROW(Parameter({-2}), ValueError);
  const auto wrong = [](const Shape& /*shape*/, DType /*dtype*/) { return ones({5}); };
  EXPECT_TRUE(raises<ValueError>([&] { Parameter({2}, {.init = wrong}); }, {"(2,)", "(5,)"}));
  EXPECT_TRUE(raises<ValueError>([] { Parameter({2}, {.init = init::Xavier()}); }, {"Xavier"}));
  EXPECT_TRUE(raises<ValueError>([] { Parameter().data(); }, {"undefined"}));
}

TEST(Parameter, CastLeavesIntegersAndKeepsFullPrecision) {
  const Parameter plain = Parameter::holding(ones({1}));
  const Parameter precise = Parameter::holding(ones({1}), {.full_precision = true});
  const Parameter counts = Parameter::holding(ones({1}, DType::int32));
  const Parameter waiting({unknown_size}, {.init = init::Constant(1)});
  for (const Parameter& parameter : {plain, precise, counts, waiting}) {
    parameter.cast(DType::float16);
  }
  waiting.complete_shape({1});
  EXPECT_EQ(plain.data().dtype(), DType::float16);
  EXPECT_EQ(precise.data().dtype(), DType::float32);
  EXPECT_EQ(counts.data().dtype(), DType::int32);
  EXPECT_EQ(waiting.data().dtype(), DType::float16);
  precise.cast(DType::float64);
  EXPECT_EQ(precise.data().dtype(), DType::float64);
  EXPECT_THROW(plain.cast(DType::int8), TypeError);
}

TEST(Parameter, AnObserverSeesReadsAndTakesUpdates) {
  struct Observer final : ParameterObserver {
    Tensor on_read(const Parameter& parameter) override { return parameter.stored() + 10; }
    void on_update(const Parameter& /*parameter*/, const Tensor& value) override { seen = value; }
    Tensor seen;
  } observer;
  const Parameter mean = Parameter::holding(ones({1}), {.kind = ParameterKind::state});
  {
    const engine::Override observing(parameter_observer, &observer);
    mean.update_state(mean.data());
  }
  EXPECT_TRUE(holds(observer.seen, {1}, {11}));
  EXPECT_TRUE(holds(mean.data(), {1}, {1}));
}

TEST(Initializer, RunsUnrecordedAndOutsideTheRegion) {
  const hybrid::Region region;
  const auto recording = autograd::record();
  const Parameter w({1}, {.init = [](const Shape& shape, DType dtype) {
                      EXPECT_FALSE(autograd::is_recording());
                      EXPECT_EQ(engine::thread_state.recorder, nullptr);
                      return ones(shape, dtype);
                    }});
  EXPECT_TRUE(w.initialized());
  EXPECT_TRUE(autograd::is_recording());
  EXPECT_NE(engine::thread_state.recorder, nullptr);
}

TEST(Initializer, ShiftsNoOtherDraw) {
  random::seed(3);
  const Tensor undisturbed = random::uniform({4});
  random::seed(3);
  init::Uniform()({4}, DType::float32);
  init::Normal()({4}, DType::float32);
  EXPECT_TRUE(same_bits(random::uniform({4}), undisturbed));
}

TEST(Initializer, HasTheVarianceOfItsFormula) {
  struct Case {
    Initializer init;
    double variance;
    /// The fourth moment over the square of the variance, which tells the distributions apart.
    double kurtosis;
  };
  // The shape below has a fan in of 100 * 9 and a fan out of 50 * 9.
  const std::vector<Case> cases = {
      {init::Uniform(0.3), 0.03, 1.8},
      {init::Normal(0.5), 0.25, 3},
      {init::Xavier(), 2.0 / 1350, 1.8},
      {init::Xavier({.distribution = init::Distribution::normal, .gain = 2}), 8.0 / 1350, 3},
      {init::Kaiming(), 2.0 / 900, 3},
      {init::Kaiming({.fan = init::Fan::out, .slope = 1}), 1.0 / 450, 3}};
  random::seed(1);
  for (const Case& each : cases) {
    const std::vector<double> values =
        each.init({50, 100, 3, 3}, DType::float32).to_vector<double>();
    const auto moment = [&](int order) {
      double total = 0;
      for (const double value : values) {
        total += std::pow(value / std::sqrt(each.variance), order);
      }
      return total / static_cast<double>(values.size());
    };
    EXPECT_NEAR(moment(1), 0, 0.02);
    EXPECT_NEAR(moment(2), 1, 0.03);
    EXPECT_NEAR(moment(4), each.kurtosis, 0.2);
  }
}

}  // namespace
}  // namespace glueball::testing
