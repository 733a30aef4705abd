// Trains, exports, imports and runs two small models. The files that it leaves in the working
// folder must have the same bytes however, and for whichever CPU, Glueball was built.

#include <glueball/glueball.h>

#include <cstdio>
#include <stdexcept>

namespace gb = glueball;
namespace nn = glueball::nn;

namespace {

constexpr int batch_size = 16;
constexpr int classes = 4;

void require(bool holds, const std::string& claim) {
  if (!holds) {
    throw std::runtime_error("it is not true that " + claim);
  }
}

nn::Sequential image_model() {
  return nn::Sequential{nn::Conv2D(16, 3, {.padding = 1}),
                        nn::BatchNorm(),
                        nn::ReLU(),
                        nn::Conv2D(16, 3, {.padding = 1}),
                        nn::MaxPool2D(2),
                        nn::Flatten(),
                        nn::Dropout(0.1),
                        nn::Dense(classes)};
}

struct SequenceModel : nn::Block {
  nn::Dense& embed = add<nn::Dense>("embed", 24);
  nn::LayerNorm& norm = add<nn::LayerNorm>("norm");
  nn::Dense& head = add<nn::Dense>("head", classes);

  gb::Tensor forward(const gb::Tensor& x) override {
    const gb::Tensor tokens = norm(gb::gelu(embed(x)));
    const gb::Tensor weights = gb::softmax(gb::einsum("bik,bjk->bij", {tokens, tokens}) / 5, -1);
    return head(gb::tanh(gb::mean(gb::matmul(weights, tokens), 1)));
  }
};

/// Returns the loss of each step.
gb::Tensor train(nn::Block& net, const gb::Tensor& x) {
  const gb::optim::Cosine schedule({.peak = 0.01, .steps = 40, .warmup_steps = 3});
  gb::Trainer trainer(net.collect_params(), gb::optim::AdamW({.learning_rate = schedule}));
  gb::loss::SoftmaxCrossEntropy cross_entropy;
  net.hybridize();
  gb::Tensors losses;
  while (trainer.steps() < 20) {
    const auto recording = gb::autograd::record();
    losses.push_back(gb::mean(cross_entropy(net(x), gb::arange(batch_size) % classes)));
    gb::backward(losses.back());
    trainer.step(1);
  }
  require(losses.back().item<float>() < losses.front().item<float>() / 2, "the loss halves");
  return gb::stack(losses, 0);
}

void exercise(const std::string& name, nn::Block& net, const gb::Tensor& x) {
  const gb::Tensor losses = train(net, x);
  gb::export_model(net, name + ".glueball", x);
  const gb::Tensor y = gb::import_model(name + ".glueball")(x);
  require(y.to_vector<float>() == net(x).to_vector<float>(), "the import gives the same bits");
  gb::io::save_npy(name + "-losses.npy", losses);
  gb::io::save_npy(name + "-outputs.npy", y);
}

bool errors_keep_their_type() {
  try {
    gb::io::load_npz("images.glueball");
  } catch (const gb::FormatError&) {
    return true;
  }
  return false;
}

}  // namespace

int main() {
  gb::random::seed(7);
  nn::Sequential images = image_model();
  exercise("images", images, gb::random::normal({batch_size, 3, 12, 12}));
  SequenceModel sequences;
  exercise("sequences", sequences, gb::random::normal({batch_size, 5, 7}));
  require(errors_keep_their_type(), "a wrong file raises FormatError");
  std::printf("trained, exported, imported and ran on %s\n", gb::simd_target().name.c_str());
}
