#include "glueball/nn/activation.h"

#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::nn {
namespace {

struct NamedFunction {
  std::string_view name;
  Tensor (*function)(const Tensor&);
};

constexpr auto functions = std::to_array<NamedFunction>({
    {"elu", [](const Tensor& x) { return elu(x); }},
    {"gelu", gelu},
    {"gelu_tanh", gelu_tanh},
    {"hard_sigmoid", hard_sigmoid},
    {"hard_swish", hard_swish},
    {"leaky_relu", [](const Tensor& x) { return leaky_relu(x); }},
    {"log_sigmoid", log_sigmoid},
    {"mish", mish},
    {"relu", relu},
    {"selu", selu},
    {"sigmoid", sigmoid},
    {"silu", silu},
    {"softplus", softplus},
    {"softrelu", softplus},
    {"softsign", softsign},
    {"swish", silu},
    {"tanh", tanh},
});

auto function_called(std::string_view name) {
  std::string known;
  for (const NamedFunction& entry : functions) {
    if (entry.name == name) {
      return entry.function;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", entry.name);
  }
  fail("Activation: there is no function '{}'; choose from {}", name, known);
}

}  // namespace

Activation::Activation(std::string_view name)
    : Activation(function_called(name), std::string(name)) {}

LeakyReLU::LeakyReLU(double slope)
    : Activation([slope](const Tensor& x) { return leaky_relu(x, slope); },
                 fmt::format("{}", finite("LeakyReLU: slope", slope))) {}

ELU::ELU(double alpha)
    : Activation([alpha](const Tensor& x) { return elu(x, alpha); },
                 fmt::format("{}", finite("ELU: alpha", alpha))) {}

Swish::Swish(double beta)
    : Activation([beta](const Tensor& x) { return beta == 1 ? silu(x) : x * sigmoid(beta * x); },
                 fmt::format("{}", finite("Swish: beta", beta))) {}

PReLU::PReLU(const Options& options)
    : Block(options.params),
      alpha(params().create("alpha",
                            {positive_or_unknown("PReLU: in_channels", options.in_channels)},
                            {.init = options.alpha_init, .dtype = options.dtype})),
      shared_(options.in_channels == 1) {}

Tensor PReLU::forward(const Tensor& x) {
  if (shared_) {
    fit_to_input(*this, alpha, x, {1});
    return leaky_relu(x, squeeze(alpha.data(), {0}));
  }
  if (x.rank() < 2) {
    fail("{}: it has a slope for each channel on axis 1, but the input has shape {}", label(),
         dims_of(x));
  }
  fit_to_input(*this, alpha, x, {x.size(1)});
  return leaky_relu(x, with_trailing_axes(alpha.data(), x.rank() - 2));
}

}  // namespace glueball::nn
