#include <gtest/gtest.h>

#include <thread>

#include "glueball/glueball.h"
#include "support/models.h"
#include "support/tensors.h"

namespace glueball::testing {
namespace {

void descend(nn::Block& net, const Tensor& x, const Tensor& y, int steps) {
  Trainer trainer(net.collect_params(), optim::Adam({.learning_rate = 0.05}));
  for (int step = 0; step < steps; ++step) {
    const auto recording = autograd::record();
    backward(square(net(x) - y));
    trainer.step(4);
  }
}

TEST(Serving, AModelTrainedInCppRunsAndKeepsLearningWithoutItsClass) {
  const Tensor x = asarray({0.F, 0.F, 0.F, 1.F, 1.F, 0.F, 1.F, 1.F}, {4, 2});
  const Tensor either = asarray({0.F, 1.F, 1.F, 1.F}, {4, 1});
  const Tensor both = asarray({0.F, 0.F, 0.F, 1.F}, {4, 1});
  random::seed(1);
  nn::Sequential net(nn::Dense(2), nn::Tanh(), nn::Dense(1));
  descend(net, x, either, 200);

  nn::SymbolBlock model = round_trip(net, {{x}});
  EXPECT_TRUE(holds(model(x) > 0.5, {4, 1}, {0, 1, 1, 1}));
  EXPECT_TRUE(same_bits(outputs_and_gradients(model, {x}), outputs_and_gradients(net, {x})));
  descend(model, x, both, 300);
  EXPECT_TRUE(holds(model(x) > 0.5, {4, 1}, {0, 0, 0, 1}));
}

TEST(Serving, EightThreadsServeOneImportedModel) {
  nn::Sequential net(nn::Conv2D(4, 3), nn::BatchNorm(), nn::Flatten(), nn::Dense(3));
  nn::SymbolBlock model = round_trip(net, {{sample({1, 2, 5, 5}, 0)}});
  model.hybridize();
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 8; ++seed) {
    const Tensor x = sample({1, 2, 5, 5}, seed);
    threads.emplace_back([&model, x, expected = net(x)] {
      for (int call = 0; call < 100; ++call) {
        EXPECT_TRUE(same_bits(model(x), expected));
      }
    });
  }
}

TEST(Serving, ANewThreadWritesNoTapeUnlessItAsks) {
  nn::Dense cell(2);
  nn::SymbolBlock model = round_trip(cell, {{zeros({1, 2})}});
  const auto recording = autograd::record();
  std::jthread([&] {
    Tensor state = ones({1, 2});
    for (int call = 0; call < 10000; ++call) {
      state = tanh(model(state));
    }
    EXPECT_FALSE(state.edge().node);
  }).join();
  EXPECT_TRUE(model(ones({1, 2})).edge().node);
}

}  // namespace
}  // namespace glueball::testing
