#include "glueball/nn/sample_norms.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

constexpr auto layer_documentation = R"(Normalises each sample by its own mean and variance.

Args:
    axis: The axis, or the axes, that the statistics are taken over.
    epsilon: Added to the variance.
    scale: Whether there is a `gamma`.
    center: Whether there is a `beta`.
    in_channels: The size of each of those axes. By default the first input gives them.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

constexpr auto rms_documentation = R"(Divides each sample by its root mean square, and scales it.

The arguments are as for `LayerNorm`.)";

constexpr auto group_documentation = R"(Normalises each of `groups` runs of a sample's channels.

It takes (batch, channels, ...), and has a `gamma` and a `beta` for each channel. The other
arguments are as for `LayerNorm`.)";

constexpr auto instance_documentation = R"(Normalises each channel of each sample on its own.

It takes (batch, channels, spatial...), and keeps no running statistics. The arguments are as for
`LayerNorm`.)";

// `own` names the arguments of `make` that come before `in_channels`.
template <class Norm>
void bind_norm(nb::module_& module, const char* name, const char* doc, auto make,
               const auto&... own) {
  BlockClass<Norm> type(module, name, doc);
  type.constructor(make, own..., "in_channels"_a = nb::none(), "dtype"_a = "float32",
                   "params"_a = nb::none());
  type.optional_parameter("gamma", &Norm::gamma, "The learnt scale, or None.");
  if constexpr (!std::same_as<Norm, nn::RMSNorm>) {
    type.optional_parameter("beta", &Norm::beta, "The learnt shift, or None.");
  }
}

}  // namespace

void bind_sample_norm_layers(nb::module_& module) {
  const nn::LayerNormOptions defaults;
  using Count = std::optional<std::int64_t>;
  using Place = const std::optional<Path>&;

  bind_norm<nn::LayerNorm>(
      module, "LayerNorm", layer_documentation,
      [](const nn::PerAxis& axis, double epsilon, bool scale, bool center,
         const nn::PerAxis& in_channels, DType dtype, Place params) {
        return nn::LayerNorm({axis, epsilon, scale, center, in_channels, dtype, params});
      },
      nb::kw_only(), "axis"_a = -1, "epsilon"_a = defaults.epsilon, "scale"_a = true,
      "center"_a = true);
  bind_norm<nn::RMSNorm>(
      module, "RMSNorm", rms_documentation,
      [](const nn::PerAxis& axis, double epsilon, bool scale, const nn::PerAxis& in_channels,
         DType dtype,
         Place params) { return nn::RMSNorm({axis, epsilon, scale, in_channels, dtype, params}); },
      nb::kw_only(), "axis"_a = -1, "epsilon"_a = defaults.epsilon, "scale"_a = true);
  bind_norm<nn::GroupNorm>(
      module, "GroupNorm", group_documentation,
      [](std::int64_t groups, double epsilon, bool scale, bool center, Count in_channels,
         DType dtype, Place params) {
        return nn::GroupNorm(groups, {epsilon, scale, center, in_channels, dtype, params});
      },
      "groups"_a, nb::kw_only(), "epsilon"_a = defaults.epsilon, "scale"_a = true,
      "center"_a = true);
  bind_norm<nn::InstanceNorm>(
      module, "InstanceNorm", instance_documentation,
      [](double epsilon, bool scale, bool center, Count in_channels, DType dtype, Place params) {
        return nn::InstanceNorm({epsilon, scale, center, in_channels, dtype, params});
      },
      nb::kw_only(), "epsilon"_a = defaults.epsilon, "scale"_a = true, "center"_a = true);
}

}  // namespace glueball::python
