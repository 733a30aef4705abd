// Cuts an imported network before its head, adds a new head, and fine-tunes it on the last five
// classes of Fashion-MNIST.
//
// Usage: cut_imported [MODEL LAYER]
//
// MODEL takes images of the shape (batch, 1, 28, 28), as in `cut_imported LeNet-symbol.json
// relu4_output`. Without one, a small network is first trained on the other five classes.

#include <glueball/glueball.h>

#include <cstdio>
#include <string>

namespace gb = glueball;
namespace nn = glueball::nn;

namespace {

constexpr int classes = 5;
constexpr int batch_size = 50;

using Dataset = std::shared_ptr<const gb::data::ArrayDataset>;

/// The first `count` images of five of the ten classes, from `first_class` on.
Dataset load(const std::string& split, int first_class, int count) {
  const std::string prefix = "/usr/share/datasets/fashion-mnist/" + split;
  const gb::Tensor images = gb::data::load_idx(prefix + "-images-idx3-ubyte.gz");
  const gb::Tensor labels = gb::data::load_idx(prefix + "-labels-idx1-ubyte.gz");
  const gb::Tensor chosen = gb::logical_and(labels >= first_class, labels < first_class + classes);
  const gb::Slice rows(0, count);
  return std::make_shared<gb::data::ArrayDataset>(gb::expand_dims(images[chosen][rows], 1) / 255,
                                                  labels[chosen][rows] - first_class);
}

void train(nn::Block& net, const Dataset& data) {
  gb::Trainer trainer(net.collect_params(), gb::optim::Adam({.learning_rate = 1e-3}));
  gb::data::DataLoader batches(data, {.batch_size = batch_size});
  gb::fit(net, gb::loss::SoftmaxCrossEntropy(), trainer, batches);
}

double accuracy(nn::Block& net, const Dataset& data) {
  gb::data::DataLoader batches(data, {.batch_size = batch_size});
  return gb::evaluate(net, {}, batches, {.metrics = {gb::metric::Accuracy()}})["accuracy"];
}

void pretrain(const std::string& file) {
  nn::Sequential net;
  net.add<nn::Sequential>("features", nn::Conv2D(16, 3, {.stride = 2}), nn::BatchNorm(), nn::ReLU(),
                          nn::Conv2D(32, 3, {.stride = 2}), nn::ReLU(), nn::Flatten());
  net.add<nn::Dense>("head", classes);
  const Dataset data = load("train", 0, 10000);
  train(net, data);
  gb::export_model(net, file, {{data->arrays()[0][gb::Slice(0, 2)]}},
                   {.dynamic = {{"x", {{0, "batch"}}}}});
}

void fine_tune(const std::string& file, const std::string& layer) {
  nn::Sequential net;
  auto& backbone =
      net.add<nn::SymbolBlock>("backbone", gb::import_model(file, {.outputs = {layer}}));
  net.add<nn::Dense>("head", classes);
  net.hybridize();

  const Dataset test = load("t10k", classes, 1000);
  std::printf("with a new head:          %.3f\n", accuracy(net, test));

  // A random head would send gradients that undo what the backbone knows, so it goes first alone.
  backbone.collect_params().freeze({.state = true});
  train(net, load("train", classes, 2500));
  std::printf("with that head trained:   %.3f\n", accuracy(net, test));

  backbone.collect_params().unfreeze({.state = true});
  train(net, load("train", classes, 10000));
  std::printf("with everything trained:  %.3f\n", accuracy(net, test));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 1 && argc != 3) {
    std::fprintf(stderr, "usage: cut_imported [MODEL LAYER]\n");
    return 2;
  }
  try {
    gb::random::seed(7);
    if (argc == 3) {
      fine_tune(argv[1], argv[2]);
    } else {
      pretrain("pretrained.glueball");
      fine_tune("pretrained.glueball", "features_output");
    }
  } catch (const gb::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
