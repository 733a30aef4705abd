// Two models share an encoder through one store. One learns, with no labels, to rebuild points from
// their codes. The other then learns from a few labels to tell two rings apart by those codes.

#include <glueball/glueball.h>

#include <cstdio>
#include <numbers>

namespace gb = glueball;
namespace nn = glueball::nn;

namespace {

constexpr int features = 16;

struct Encoder : nn::Block {
  explicit Encoder(const gb::Path& params) : Block(params) {}

  nn::Dense& hidden = add<nn::Dense>("hidden", 32, {.params = params() / "hidden"});
  nn::Dense& code = add<nn::Dense>("code", 4, {.params = params() / "code"});

  gb::Tensor forward(const gb::Tensor& x) override { return code(gb::relu(hidden(x))); }
};

/// An encoder and a head of two layers, each at its own place in a store.
nn::Sequential model(const gb::Path& encoder, const gb::Path& head, int outputs) {
  return nn::Sequential{Encoder(encoder), nn::Dense(32, {.params = head / "hidden"}), nn::ReLU(),
                        nn::Dense(outputs, {.params = head / "output"})};
}

struct Dataset {
  gb::Tensor points;
  gb::Tensor labels;
};

/// Noisy points on two rings, which lie in the `plane` of a larger space.
Dataset rings(int count, const gb::Tensor& plane) {
  const gb::Tensor labels = gb::arange(count) % 2;
  const gb::Tensor angles = gb::random::uniform({count}, {.high = 2 * std::numbers::pi});
  const gb::Tensor radii = gb::expand_dims(labels + 0.5, 1);
  const gb::Tensor flat = radii * gb::stack({gb::cos(angles), gb::sin(angles)}, 1);
  return {gb::matmul(flat, plane) + gb::random::normal({count, features}, {.stddev = 0.05}),
          labels};
}

/// Minimises the mean of `losses()`, and returns its last value.
template <class Losses>
double train(const gb::ParameterStore& store, Losses losses) {
  constexpr int steps = 300;
  const gb::optim::Cosine schedule({.peak = 0.02, .steps = steps, .warmup_steps = 10});
  gb::Trainer trainer(store, gb::optim::AdamW({.learning_rate = schedule}), {.clip_norm = 1});
  const auto step = gb::hybridize([&] {
    const auto recording = gb::autograd::record();
    gb::Tensor loss = gb::mean(losses());
    gb::backward(loss);
    trainer.step(1);
    return loss;
  });
  gb::Tensor loss;
  while (trainer.steps() < steps) {
    loss = step();
  }
  return loss.item<double>();
}

}  // namespace

int main() {
  gb::random::seed(7);
  const gb::Tensor plane = gb::random::normal({2, features}, {.stddev = 0.5});
  const Dataset unlabelled = rings(256, plane);
  const Dataset labelled = rings(64, plane);
  const Dataset test = rings(500, plane);

  // Without reuse(), building the second encoder would be an error: its names are taken.
  const gb::ParameterStore store;
  nn::Sequential autoencoder = model(store / "encoder", store / "decoder", features);
  nn::Sequential classifier = model((store / "encoder").reuse(), store / "classifier", 2);

  const double error =
      train(store, [&] { return gb::square(autoencoder(unlabelled.points) - unlabelled.points); });
  std::printf("autoencoder: mean squared error %.4f\n", error);

  (store / "encoder").freeze();
  gb::loss::SoftmaxCrossEntropy cross_entropy;
  train(store, [&] { return cross_entropy(classifier(labelled.points), labelled.labels); });
  const gb::Tensor guesses = gb::argmax(classifier(test.points), 1);
  const auto accuracy = gb::mean(guesses == test.labels).item<double>();
  std::printf("classifier: test accuracy %.3f\n\n%s", accuracy, to_string(store).c_str());

  return error < 0.01 && accuracy > 0.95 ? 0 : 1;
}
