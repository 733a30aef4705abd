#include "glueball/nn/normalization.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

constexpr auto batch_norm_documentation = R"(Normalises each channel, which is axis 1.

It uses the batch's statistics in training, and otherwise their running averages.

Args:
    momentum: The share of the running statistics that a training call keeps. PyTorch's is 1 minus
        this.
    epsilon: Added to the variance.
    scale: Whether there is a `gamma`.
    center: Whether there is a `beta`.
    use_global_stats: Normalises by the running statistics, and leaves them alone, in training too.
    in_channels: By default the first input gives it.
    dtype: For a 16-bit float, here or in a cast, the parameters are float32.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

}  // namespace

void bind_normalization_layers(nb::module_& module) {
  const nn::BatchNormOptions defaults;
  BlockClass<nn::BatchNorm>(module, "BatchNorm", batch_norm_documentation)
      .constructor(
          [](double momentum, double epsilon, bool scale, bool center, bool use_global_stats,
             std::optional<std::int64_t> in_channels, DType dtype,
             const std::optional<Path>& params) {
            return nn::BatchNorm({.momentum = momentum,
                                  .epsilon = epsilon,
                                  .scale = scale,
                                  .center = center,
                                  .use_global_stats = use_global_stats,
                                  .in_channels = in_channels,
                                  .dtype = dtype,
                                  .params = params});
          },
          nb::kw_only(), "momentum"_a = defaults.momentum, "epsilon"_a = defaults.epsilon,
          "scale"_a = defaults.scale, "center"_a = defaults.center,
          "use_global_stats"_a = defaults.use_global_stats, "in_channels"_a = nb::none(),
          "dtype"_a = "float32", "params"_a = nb::none())
      .optional_parameter("gamma", &nn::BatchNorm::gamma, "The learnt scale, or None.")
      .optional_parameter("beta", &nn::BatchNorm::beta, "The learnt shift, or None.")
      .parameter("running_mean", &nn::BatchNorm::running_mean, "The average of the batches' means.")
      .parameter("running_var", &nn::BatchNorm::running_var,
                 "The average of the batches' biased variances.");
}

}  // namespace glueball::python
