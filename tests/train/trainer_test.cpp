#include <cmath>
#include <set>

#include "glueball/engine/value.h"
#include "glueball/glueball.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

/// A new float64 weight that is 1.
Parameter unit_weight(const ParameterStore& store, std::string_view name) {
  return store.root().create(name, {}, {.init = init::Constant(1), .dtype = DType::float64});
}

/// The value of `w` after a step with `gradient`.
double step_with(Trainer& trainer, const Parameter& w, double gradient, int batch_size = 1) {
  w.set_grad(full_like(w.data(), gradient));
  trainer.step(batch_size);
  return w.data().item<double>();
}

class Training : public ::testing::Test {
 protected:
  const ParameterStore store;
  const Parameter w = unit_weight(store, "w");
};

TEST_F(Training, SgdFollowsItsFormula) {
  Trainer trainer(store, optim::SGD({.learning_rate = 0.1, .momentum = 0.5, .weight_decay = 0.1}));
  // The velocity is 4 / 2 + 0.1 * 1 = 2.1, and then 0.5 * 2.1 - 1 + 0.1 * 0.79 = 0.129.
  EXPECT_NEAR(step_with(trainer, w, 4, 2), 0.79, 1e-15);
  EXPECT_NEAR(step_with(trainer, w, -1), 0.7771, 1e-15);
  EXPECT_NEAR(trainer.state("w").tensors["velocity"].item<double>(), 0.129, 1e-15);
}

TEST_F(Training, AdamFollowsThePaper) {
  Trainer trainer(store, optim::Adam({.learning_rate = 0.1,
                                      .beta1 = 0.8,
                                      .beta2 = 0.9,
                                      .epsilon = 0.01,
                                      .weight_decay = 0.2}));
  double expected = 1;
  double m = 0;
  double v = 0;
  for (int t = 1; t <= 7; ++t) {
    const double g = std::sin(t) + 0.2 * expected;
    m = 0.8 * m + 0.2 * g;
    v = 0.9 * v + 0.1 * g * g;
    expected -= 0.1 * m / (1 - std::pow(0.8, t)) / (std::sqrt(v / (1 - std::pow(0.9, t))) + 0.01);
    EXPECT_NEAR(step_with(trainer, w, std::sin(t)), expected, 1e-14) << t;
  }
}

TEST_F(Training, AdamKeepsFloat32StateForA16BitWeight) {
  store.cast(DType::float16);
  Trainer trainer(store, optim::Adam({.learning_rate = 0.25}));
  // In float16 the square of this gradient is 0, and so is epsilon.
  EXPECT_EQ(step_with(trainer, w, 1e-4), 0.75);
  EXPECT_EQ(w.dtype(), DType::float16);
  EXPECT_EQ(trainer.state("w").tensors["mean"].dtype(), DType::float32);
}

TEST_F(Training, AParameterCreatedAfterTheTrainerIsTrained) {
  Trainer trainer(store, optim::SGD({.learning_rate = 0.1}));
  EXPECT_DOUBLE_EQ(step_with(trainer, unit_weight(store, "late"), 1), 0.9);
}

TEST_F(Training, AParameterWithTwoNamesIsSteppedOnceWithOneState) {
  store.root().share("alias", w);
  Trainer trainer(store, optim::SGD({.learning_rate = 0.1, .momentum = 0.9}));
  const auto recording = autograd::record();
  backward(0.25 * store["w"].data() + 0.75 * store["alias"].data());
  trainer.step(1);
  EXPECT_DOUBLE_EQ(w.data().item<double>(), 0.9);
  EXPECT_EQ(trainer.state("alias").updates, 1);
}

TEST_F(Training, AStepConsumesGradientsAndSkipsParametersWithoutOne) {
  Trainer trainer(store, optim::SGD({.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 1}));
  EXPECT_DOUBLE_EQ(step_with(trainer, w, 1), 0.8);
  EXPECT_FALSE(w.grad().defined());
  trainer.step(1);
  EXPECT_DOUBLE_EQ(w.data().item<double>(), 0.8);
  EXPECT_EQ(trainer.state("w").updates, 1);
}

TEST_F(Training, StateMovesByNameToAModelBuiltInAnotherOrder) {
  const optim::Adam adam({.learning_rate = optim::Cosine({.peak = 0.1, .steps = 5})});
  Trainer trainer(store, adam);
  step_with(trainer, w, 1);
  step_with(trainer, unit_weight(store, "v"), -3);

  const ParameterStore reordered;
  Trainer resumed(reordered, adam);
  resumed.set_steps(trainer.steps());
  for (const char* name : {"v", "w"}) {
    unit_weight(reordered, name).set_data(store[name].data());
    resumed.set_state(name, trainer.state(name));
  }
  for (const char* name : {"v", "w"}) {
    EXPECT_EQ(step_with(resumed, reordered[name], 2), step_with(trainer, store[name], 2));
  }
}

/// Steps against the sign of the gradient, and spoils the shape for a gradient of 7.
struct SignDescent : optim::Optimizer {
  SignDescent() : Optimizer(0.25) {}
  Tensor apply(optim::Update& update) const override {
    const Tensor next = update.weight - update.learning_rate * sign(update.gradient);
    return update.gradient.item<double>() == 7 ? expand_dims(next, 0) : next;
  }
};

TEST_F(Training, AUsersOptimizerStepsAllOrNothing) {
  Trainer trainer(store, SignDescent());
  const Parameter last = unit_weight(store, "last");
  w.set_grad(asarray(5.0));
  EXPECT_TRUE(raises<ValueError>([&] { step_with(trainer, last, 7); }, {"last: ", "(1,)"}));
  EXPECT_EQ(w.data().item<double>(), 1);
  EXPECT_EQ(trainer.steps(), 0);
  EXPECT_EQ(step_with(trainer, last, -2), 1.25);
  EXPECT_EQ(w.data().item<double>(), 0.75);
}

TEST_F(Training, EachStepTakesItsRateFromTheSchedule) {
  Trainer trainer(store, optim::SGD({.learning_rate = [](std::int64_t t) { return 1.0 + t; }}));
  EXPECT_EQ(step_with(trainer, w, 1), 0);
  EXPECT_EQ(step_with(trainer, w, 1), -2);
  trainer.optimizer().set_learning_rate(0.5);
  EXPECT_EQ(step_with(trainer, w, 1), -2.5);
}

TEST_F(Training, ImpossibleSettingsAreErrors) {
  EXPECT_TRUE(raises<ValueError>([] { optim::SGD({.learning_rate = -1}); }, {"learning_rate"}));
  EXPECT_TRUE(raises<ValueError>([] { optim::SGD({.weight_decay = -1}); }, {"weight_decay"}));
  EXPECT_TRUE(raises<ValueError>([] { optim::Adam({.beta2 = 1}); }, {"Adam: beta2"}));
  EXPECT_TRUE(raises<ValueError>([] { optim::Cosine({.peak = 1}); }, {"steps"}));
  EXPECT_TRUE(raises<ValueError>([] { optim::Cosine({.steps = 1}); }, {"peak"}));
  EXPECT_TRUE(raises<ValueError>([&] { Trainer(store, optim::SGD()).step(0); }, {"batch_size"}));
}

TEST(Cosine, WarmsUpFallsAndStays) {
  const optim::Cosine schedule({.peak = 5, .steps = 5, .warmup_steps = 2, .floor = 1});
  std::int64_t step = 0;
  for (const double rate : {2.5, 5.0, 5.0, 4.0, 2.0, 1.0, 1.0}) {
    EXPECT_NEAR(schedule(step++), rate, 1e-14);
  }
}

TEST(Trainer, UpdatesInPlaceOnlyWhatNobodyElseHolds) {
  nn::Dense dense(64, {.use_bias = false, .weight_init = init::Constant(1)});
  Trainer trainer(dense.collect_params(), optim::SGD({.learning_rate = 0.25, .momentum = 0.5}));
  const Tensor x = ones({1, 64});
  const auto differentiate = [&] {
    const auto recording = autograd::record();
    backward(dense(x));
  };
  const auto addresses = [&] {
    return std::set{engine::read(dense.weight.data()),
                    engine::read(trainer.state("weight").tensors["velocity"])};
  };
  differentiate();
  trainer.step(1);
  differentiate();
  // The plan may give either result the memory of any operand that it uses up.
  std::set before = addresses();
  before.insert(engine::read(dense.weight.grad()));
  trainer.step(1);
  for (const std::byte* address : addresses()) {
    EXPECT_TRUE(before.contains(address));
  }
  // The weights have fallen by 0.25 * (1 + 1.5), and no packed copy of the old ones is used.
  EXPECT_TRUE(holds(dense(x), {1, 64}, std::vector(64, 64 * 0.375)));
  const Tensor snapshot = dense.weight.data();
  differentiate();
  trainer.step(1);
  EXPECT_EQ(min(snapshot).item<float>(), 0.375f);
}

}  // namespace
}  // namespace glueball::testing
