// Trains a small CNN on Fashion-MNIST, exports it, and runs the file without the model's class.
//
// Usage: fashion_mnist [DATA_FOLDER [MODEL_FILE]]

#include <glueball/glueball.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace gb = glueball;
namespace nn = glueball::nn;

namespace {

constexpr int epochs = 3;
constexpr int batch_size = 100;

struct Net : nn::Block {
  nn::Sequential& body = add<nn::Sequential>(
      "body",  //
      nn::Conv2D(16, 3, {.padding = 1}), nn::BatchNorm(), nn::ReLU(), nn::MaxPool2D(2),
      nn::Conv2D(32, 3, {.padding = 1}), nn::BatchNorm(), nn::ReLU(), nn::MaxPool2D(2),
      nn::Flatten(), nn::Dense(128), nn::ReLU(), nn::Dropout(0.1));
  nn::Dense& head = add<nn::Dense>("head", 10);

  gb::Tensor forward(const gb::Tensor& images) override {
    const gb::Tensor pixels = gb::expand_dims(images, 1) / 255;
    return head(body(pixels));
  }
};

using Samples = std::shared_ptr<gb::data::ArrayDataset>;

Samples load(const std::string& prefix) {
  return std::make_shared<gb::data::ArrayDataset>(
      gb::data::load_idx(prefix + "-images-idx3-ubyte.gz"),
      gb::data::load_idx(prefix + "-labels-idx1-ubyte.gz"));
}

template <class Work>
double seconds_for(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void train(nn::Block& net, const Samples& samples) {
  gb::data::DataLoader loader(samples, {.batch_size = batch_size, .shuffle = true, .seed = 7});
  const gb::optim::Cosine schedule({.peak = 3e-3, .steps = epochs * loader.size()});
  gb::Trainer trainer(net.collect_params(), gb::optim::Adam({.learning_rate = schedule}));
  gb::loss::SoftmaxCrossEntropy cross_entropy;

  for (int epoch = 1; epoch <= epochs; ++epoch) {
    double total = 0;
    {
      gb::ProgressBar bar("epoch " + std::to_string(epoch), loader.size());
      for (const gb::Tree& batch : loader) {
        const gb::Tensor images = batch[0];
        gb::Tensor losses;
        {
          const auto recording = gb::autograd::record();
          losses = cross_entropy(net(images), batch[1].tensor());
        }
        gb::backward(losses);
        trainer.step(images.size(0));
        total += gb::mean(losses).item<double>();
        bar.advance("loss " + std::to_string(total / static_cast<double>(loader.position().batch)));
      }
    }
    std::printf("epoch %d: mean loss %.4f\n", epoch, total / static_cast<double>(loader.size()));
  }
}

gb::Tensor predict(nn::Block& model, const Samples& samples) {
  gb::Tensors scores;
  for (const gb::Tree& batch : gb::data::DataLoader(samples, {.batch_size = batch_size})) {
    scores.push_back(model(batch[0].tensor()));
  }
  return gb::concat(scores);
}

// The modes take turns, and each keeps its best time, so that a busy machine favours neither.
template <class Work>
void compare_modes(const char* name, nn::Block& model, Work work) {
  double eager = 1e9;
  double hybridized = 1e9;
  for (int turn = 0; turn < 40; ++turn) {
    model.hybridize(false);
    eager = std::min(eager, seconds_for(work));
    model.hybridize();
    hybridized = std::min(hybridized, seconds_for(work));
  }
  std::printf("%s: %.2f ms eagerly, %.2f ms hybridized, %.2f times as fast\n", name, eager * 1e3,
              hybridized * 1e3, eager / hybridized);
}

int run(const std::string& folder, const std::string& model_file) {
  const Samples training = load(folder + "/train");
  const Samples test = load(folder + "/t10k");
  const gb::Tensor example = test->arrays()[0][gb::Slice(0, batch_size)];

  gb::random::seed(7);
  Net net;
  net.hybridize();
  const double seconds = seconds_for([&] { train(net, training); });
  std::printf("trained in %.1f s on %d threads\n", seconds, gb::num_threads());

  gb::export_model(net, model_file, example);
  nn::SymbolBlock model = gb::import_model(model_file);
  std::printf("\nexported and imported %s\n%s\n", model_file.c_str(),
              model.explain(example).c_str());

  const gb::Tensor scores = predict(model, test);
  const gb::Tensor& labels = test->arrays()[1];
  std::printf("test accuracy: %.4f\n", gb::mean(gb::argmax(scores, 1) == labels).item<double>());
  const std::vector<float> imported = scores.to_vector<float>();
  const std::vector<float> original = predict(net, test).to_vector<float>();
  const bool same = std::ranges::equal(std::as_bytes(std::span(imported)),  //
                                       std::as_bytes(std::span(original)));
  std::printf("imported and eager against original and hybridized: %s\n",
              same ? "the same bits" : "DIFFERENT BITS");

  compare_modes("predicting a batch", model, [&] { model(example); });
  compare_modes("forward and backward", model, [&] {
    const auto recording = gb::autograd::record();
    gb::backward(model(example));
  });
  return same ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist",
               argc > 2 ? argv[2] : "fashion_mnist.glueball");
  } catch (const gb::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
