#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "glueball/nn/dense.h"
#include "glueball/nn/dropout.h"
#include "glueball/nn/shape.h"

namespace glueball::python {
namespace {

constexpr auto dense_documentation = R"(`x @ weight.T + bias`, which maps the last axis of `x`.

Args:
    units: The size of the result's last axis.
    in_units: That of the input's. By default the first input gives it.
    use_bias: Whether there is a `bias`.
    weight_init: Makes the first `weight`.
    bias_init: Makes the first `bias`.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

void bind_dense(nb::module_& module) {
  const nn::DenseOptions defaults;
  BlockClass<nn::Dense>(module, "Dense", dense_documentation)
      .constructor(
          [](std::int64_t units, std::optional<std::int64_t> in_units, bool use_bias,
             const Initializer& weight_init, const Initializer& bias_init, DType dtype,
             const std::optional<Path>& params) {
            return nn::Dense(units, {.in_units = in_units,
                                     .use_bias = use_bias,
                                     .weight_init = weight_init,
                                     .bias_init = bias_init,
                                     .dtype = dtype,
                                     .params = params});
          },
          "units"_a, nb::kw_only(), "in_units"_a = nb::none(), "use_bias"_a = defaults.use_bias,
          "weight_init"_a = defaults.weight_init, "bias_init"_a = defaults.bias_init,
          "dtype"_a = "float32", "params"_a = nb::none())
      .parameter("weight", &nn::Dense::weight, "Of shape (units, in_units).")
      .optional_parameter("bias", &nn::Dense::bias, "Of shape (units,), or None.");
}

}  // namespace

void bind_basic_layers(nb::module_& module) {
  bind_dense(module);
  BlockClass<nn::Dropout>(module, "Dropout",
                          "In training, zeroes each element with the probability `rate`.\n\n"
                          "The rest are scaled to keep the mean. Otherwise it returns its input.")
      .constructor([](double rate) { return nn::Dropout(rate); }, "rate"_a);
  BlockClass<nn::Flatten>(module, "Flatten", "Merges all the axes after the batch into one.")
      .constructor([] { return nn::Flatten(); });
}

}  // namespace glueball::python
