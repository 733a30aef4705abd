#include "glueball/glueball.h"
#include "support/machines.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

enum class Mode : std::uint8_t { eager, hybridized, whole_step };

constexpr int batch_size = 32;

nn::Sequential classifier() {
  return nn::Sequential{nn::Conv2D(12, 3, {.padding = 1}),
                        nn::BatchNorm(),
                        nn::ReLU(),
                        nn::MaxPool2D(2),
                        nn::Conv2D(20, 3),
                        nn::ReLU(),
                        nn::AvgPool2D(2),
                        nn::Flatten(),
                        nn::Dropout(0.2),
                        nn::Dense(10)};
}

/// A small image classifier in training. Its tensors are large enough for threads to share them.
class Experiment {
 public:
  template <class Rule>
  Experiment(Mode mode, const Rule& optimizer)
      : mode_(mode), net_(classifier()), trainer_(net_.collect_params(), optimizer) {
    random::seed(7);
    net_.hybridize(mode == Mode::hybridized);
    loss_.hybridize(mode == Mode::hybridized);
  }

  /// Takes one step, and returns the loss of each sample.
  Tensor step() {
    std::optional<hybrid::ForceEager> eager;
    if (mode_ == Mode::eager) {
      eager.emplace();
    }
    const hybrid::Region region(mode_ == Mode::whole_step);
    const auto recording = autograd::record();
    Tensor losses = loss_(net_(images_), labels_);
    backward(losses);
    trainer_.step(batch_size);
    return losses;
  }

  /// The losses of twenty steps, and then every parameter with its optimizer state.
  Tensors history() {
    Tensors tensors;
    while (trainer_.steps() < 20) {
      tensors.push_back(step());
    }
    for (const auto& [name, parameter] : trainer_.params().items()) {
      tensors.push_back(parameter.data());
      for (const auto& [state_name, state] : trainer_.state(name).tensors) {
        tensors.push_back(state);
      }
    }
    return tensors;
  }

 private:
  Mode mode_;
  Tensor images_ = sample({batch_size, 3, 16, 16}, 1);
  Tensor labels_ = astype(abs(sample({batch_size}, 2)) * 9.9, DType::int32);
  nn::Sequential net_;
  loss::SoftmaxCrossEntropy loss_;
  Trainer trainer_;
};

optim::Cosine schedule(double peak) {
  return optim::Cosine({.peak = peak, .steps = 100, .warmup_steps = 3});
}

template <class Rule>
void expect_the_same_bits_everywhere(const Rule& optimizer) {
  Tensors expected;
  for_each_equivalent_machine([&] {
    for (const Mode mode : {Mode::eager, Mode::hybridized, Mode::whole_step}) {
      const Tensors history = Experiment(mode, optimizer).history();
      if (expected.empty()) {
        expected = history;
      }
      EXPECT_TRUE(same_bits(history, expected)) << "mode " << static_cast<int>(mode);
    }
  });
  EXPECT_LT(mean(expected[19]).item<float>(), mean(expected[0]).item<float>() / 2);
}

TEST(TwentySteps, OfAdamGiveTheSameBitsInEveryModeOnEveryMachine) {
  expect_the_same_bits_everywhere(optim::Adam({.learning_rate = schedule(0.01)}));
}

TEST(TwentySteps, OfSgdGiveTheSameBitsInEveryModeOnEveryMachine) {
  expect_the_same_bits_everywhere(
      optim::SGD({.learning_rate = schedule(0.1), .momentum = 0.9, .weight_decay = 1e-3}));
}

TEST(Plans, AScheduledLearningRateMakesNoNewOne) {
  for (const Mode mode : {Mode::hybridized, Mode::whole_step}) {
    Experiment experiment(mode, optim::Adam({.learning_rate = schedule(0.01)}));
    experiment.step();
    experiment.step();
    const hybrid::Statistics before = hybrid::statistics();
    constexpr int steps = 98;
    for (int i = 0; i < steps; ++i) {
      experiment.step();
    }
    EXPECT_EQ(hybrid::statistics().plans_made, before.plans_made);
    // The model, the loss, the backward pass and the optimizer are a graph each, or one together.
    EXPECT_EQ(hybrid::statistics().runs - before.runs, steps * (mode == Mode::whole_step ? 1 : 4));
  }
}

}  // namespace
}  // namespace glueball::testing
