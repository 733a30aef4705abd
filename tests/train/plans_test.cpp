#include <cmath>

#include "glueball/hybrid/region.h"
#include "glueball/train/adaptive.h"
#include "glueball/train/layerwise.h"
#include "glueball/train/trainer.h"
#include "support/errors.h"
#include "support/machines.h"
#include "support/tensors.h"

// The Python tests compare the optimizers' values with PyTorch's and with the papers'.

namespace glueball::testing {
namespace {

using Rule = std::shared_ptr<optim::Optimizer>;

template <class T>
Rule rule(T optimizer) {
  optimizer.set_learning_rate(optim::Polynomial({.peak = 0.1, .steps = 20, .power = 1.5}));
  return std::make_shared<T>(std::move(optimizer));
}

std::vector<Rule> elementwise_rules() {
  return {rule(optim::SGD({.momentum = 0.9, .weight_decay = 0.1, .nesterov = true})),
          rule(optim::Adam({.weight_decay = 0.1})),
          rule(optim::AdamW()),
          rule(optim::Adamax()),
          rule(optim::Nadam({.weight_decay = 0.1})),
          rule(optim::RMSProp({.momentum = 0.5, .centered = true})),
          rule(optim::AdaGrad()),
          rule(optim::AdaDelta()),
          rule(optim::Ftrl())};
}

std::vector<Rule> all_rules() {
  std::vector<Rule> rules = elementwise_rules();
  rules.insert(rules.end(), {rule(optim::LARS({.weight_decay = 0.1})), rule(optim::LAMB())});
  return rules;
}

/// One weight in training, which is large enough for threads to share.
class Descent {
 public:
  Descent(const Rule& optimizer, DType dtype, const TrainerOptions& options)
      : weight_(Parameter::holding(sample({70001}, 1, dtype))),
        gradient_(sample({70001}, 2, dtype)),
        trainer_(ParameterStore(), optimizer, options) {
    trainer_.params().root().share("w", weight_);
  }

  /// The weight after `steps` more steps.
  Tensor run(int steps) {
    for (int step = 0; step < steps; ++step) {
      weight_.set_grad(gradient_);
      trainer_.step(3);
    }
    return weight_.data();
  }

 private:
  Parameter weight_;
  Tensor gradient_;
  Trainer trainer_;
};

TEST(EveryOptimizer, WithoutNormsIsOnePassOverAWeight) {
  for (const Rule& optimizer : elementwise_rules()) {
    for (const DType dtype : {DType::float32, DType::bfloat16}) {
      Descent descent(optimizer, dtype, {.clip_value = 0.2});
      descent.run(1);
      EXPECT_TRUE(mentions(explain([&] { descent.run(1); }), {" in 1 step\n"}))
          << optimizer->name();
    }
  }
}

TEST(EveryOptimizer, KeepsItsStateOutOfTheSubnormalsWhenGradientsStop) {
  std::vector<Rule> rules = all_rules();
  rules.push_back(rule(optim::RMSProp({.rho = 0.9, .epsilon = 0})));
  for (const Rule& optimizer : rules) {
    const Parameter weight = Parameter::holding(asarray({0.F}));
    Trainer trainer(ParameterStore(), optimizer);
    trainer.params().root().share("w", weight);
    weight.set_grad(asarray({0.01F}));
    // Without the pull of the weight decay, this many decays of 0.9 pass the least normal number.
    weight.set_weight_decay_multiplier(0);
    for (int step = 0; step < 1000; ++step) {
      trainer.step(1);
      weight.set_grad(asarray({0.F}));
    }
    const optim::State state = trainer.state("w");
    for (const auto& [name, tensor] : state.tensors) {
      const float value = tensor.item<float>();
      EXPECT_TRUE(value == 0 || std::isnormal(value)) << optimizer->name() << " " << name;
    }
    EXPECT_TRUE(std::isfinite(weight.data().item<float>())) << optimizer->name();
  }
}

TEST(EveryOptimizer, ClipsAndStepsInOneGraphWithOnePlan) {
  for (const Rule& optimizer : all_rules()) {
    Descent descent(optimizer, DType::float16, {.clip_norm = 1});
    descent.run(2);
    const hybrid::Statistics before = hybrid::statistics();
    descent.run(10);
    EXPECT_EQ(hybrid::statistics().plans_made, before.plans_made) << optimizer->name();
    EXPECT_EQ(hybrid::statistics().runs, before.runs + 10) << optimizer->name();
  }
}

TEST(EveryOptimizer, GivesTheSameBitsEagerlyAndOnEveryMachine) {
  for (const Rule& optimizer : all_rules()) {
    const auto trained = [&] {
      return Descent(optimizer, DType::float32, {.clip_norm = 1}).run(3);
    };
    const Tensor expected = [&] {
      const hybrid::ForceEager eager;
      return trained();
    }();
    for_each_equivalent_machine(
        [&] { EXPECT_TRUE(same_bits(trained(), expected)) << optimizer->name(); });
  }
}

}  // namespace
}  // namespace glueball::testing
