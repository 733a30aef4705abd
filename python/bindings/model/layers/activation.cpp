#include "glueball/nn/activation.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "glueball/nn/sealed.h"

namespace glueball::python {
namespace {

constexpr auto activation_documentation = R"(The element-wise function called `name` as a layer.

The names are elu, gelu, gelu_tanh, hard_sigmoid, hard_swish, leaky_relu, log_sigmoid, mish, relu,
selu, sigmoid, silu or swish, softplus or softrelu, softsign and tanh.)";

constexpr auto prelu_documentation = R"(A leaky ReLU whose slopes are learnt.

Args:
    in_channels: How many slopes there are: 1 for all, or one for each channel on axis 1. With None
        the first input gives the channels.
    alpha_init: Makes the first `alpha`.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

template <class Layer>
void bind_plain(nb::module_& module, const char* name, const char* doc) {
  BlockClass<Layer>(module, name, doc).constructor([] { return Layer(); });
}

template <class Layer, class Setting>
void bind_tuned(nb::module_& module, const char* name, const char* doc, const Setting& setting) {
  BlockClass<Layer>(module, name, doc)
      .constructor([](double value) { return Layer(value); }, setting);
}

void bind_prelu(nb::module_& module) {
  const nn::PReLUOptions defaults;
  BlockClass<nn::PReLU>(module, "PReLU", prelu_documentation)
      .constructor(
          [](std::optional<std::int64_t> in_channels, const Initializer& alpha_init, DType dtype,
             const std::optional<Path>& params) {
            return nn::PReLU({in_channels, alpha_init, dtype, params});
          },
          nb::kw_only(), "in_channels"_a.none() = defaults.in_channels,
          "alpha_init"_a = defaults.alpha_init, "dtype"_a = "float32", "params"_a = nb::none())
      .parameter("alpha", &nn::PReLU::alpha, "The slopes, of shape (in_channels,).");
}

}  // namespace

void bind_activation_layers(nb::module_& module) {
  nn::seal({typeid(nn::Activation)});  // Python can build one only from a name.
  BlockClass<nn::Activation>(module, "Activation", activation_documentation)
      .constructor([](const std::string& name) { return nn::Activation(name); }, "name"_a);
  bind_plain<nn::ReLU>(module, "ReLU", "`relu` as a layer.");
  bind_plain<nn::Sigmoid>(module, "Sigmoid", "`sigmoid` as a layer.");
  bind_plain<nn::Tanh>(module, "Tanh", "`tanh` as a layer.");
  bind_plain<nn::SELU>(module, "SELU", "`selu` as a layer.");
  bind_plain<nn::SiLU>(module, "SiLU", "`silu` as a layer.");
  BlockClass<nn::GELU>(module, "GELU", "`gelu` as a layer or, with `approximate`, `gelu_tanh`.")
      .constructor([](bool approximate) { return nn::GELU({.approximate = approximate}); },
                   nb::kw_only(), "approximate"_a = false);
  bind_tuned<nn::LeakyReLU>(module, "LeakyReLU",
                            "`x` where it is positive, and `slope * x` elsewhere.",
                            "slope"_a = 0.01);
  bind_tuned<nn::ELU>(module, "ELU", "`x` where it is positive, and `alpha * expm1(x)` elsewhere.",
                      "alpha"_a = 1.0);
  bind_tuned<nn::Swish>(module, "Swish", "`x * sigmoid(beta * x)`.", "beta"_a = 1.0);
  bind_prelu(module);
}

}  // namespace glueball::python
