// Loads an image classifier that PyTorch exported, asks which pixels its answer depends on, and
// teaches it new labels for a batch of images.
//
// Usage: fine_tune_onnx MODEL.onnx
//
// The model takes (batch, 3, 32, 32). `./dev pretrained onnx_import` exports one and runs this.

#include <glueball/glueball.h>

#include <cstdio>

namespace gb = glueball;
namespace nn = glueball::nn;

namespace {

constexpr int batch_size = 8;
constexpr int steps = 30;

/// The gradient of each image's best score with respect to its pixels.
gb::Tensor saliency(nn::Block& model, gb::Tensor images) {
  gb::attach_grad(images);
  const auto recording = gb::autograd::record({.train_mode = false});
  const gb::Tensor best = gb::max(model(images), 1);
  return gb::autograd::grad({best}, {images})[0];
}

/// Returns whether the loss fell to less than half.
bool fine_tune(nn::Block& model, const gb::Tensor& images, const gb::Tensor& labels) {
  gb::Trainer trainer(model.collect_params(), gb::optim::Adam({.learning_rate = 3e-3}));
  gb::loss::SoftmaxCrossEntropy cross_entropy;
  const auto mean_loss = [&] {
    return gb::mean(cross_entropy(model(images), labels)).item<double>();
  };
  const double before = mean_loss();
  for (int step = 0; step < steps; ++step) {
    const auto recording = gb::autograd::record();
    gb::backward(cross_entropy(model(images), labels));
    trainer.step(batch_size);
  }
  const double after = mean_loss();
  std::printf("loss: %.4f before, %.4f after %d steps\n", before, after, steps);
  return after < before / 2;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fprintf(stderr, "usage: fine_tune_onnx MODEL.onnx\n");
    return 2;
  }
  try {
    gb::random::seed(7);
    nn::SymbolBlock model = gb::import_model(argv[1]);
    model.hybridize();
    const gb::Tensor images = gb::random::normal({batch_size, 3, 32, 32});
    std::printf("largest gradient of a pixel: %.3g\n",
                gb::max(gb::abs(saliency(model, images))).item<double>());
    return fine_tune(model, images, gb::arange(batch_size) % 2) ? 0 : 1;
  } catch (const gb::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
