#include "glueball/nn/convolution.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

constexpr auto arguments_documentation = R"(

Each of `kernel_size`, `stride`, `padding` and `dilation` is one number, or one for each axis.

Args:
    channels: The size of the result's axis 1.
    kernel_size: The size of the window.
    stride: The step from one window to the next; by default 1.
    padding: Zeros at both ends of each axis; by default none.
    output_padding: Only if transposed: what is added at the end of each axis of the result.
    dilation: The step from one tap to the next; by default 1.
    groups: How many independent groups the channels form.
    in_channels: By default the first input gives it.
    use_bias: Whether there is a `bias`.
    weight_init: Makes the first `weight`.
    bias_init: Makes the first `bias`.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

template <class Conv>
void bind_convolution(nb::module_& module, const char* name, const char* summary,
                      const char* weight) {
  const std::string documentation = std::string(summary) + "\n" + arguments_documentation;
  const nn::ConvOptions defaults;
  BlockClass<Conv>(module, name, documentation.c_str())
      .constructor(
          [](std::int64_t channels, const nn::PerAxis& kernel_size, const nn::PerAxis& stride,
             const nn::PerAxis& padding, const nn::PerAxis& output_padding,
             const nn::PerAxis& dilation, std::int64_t groups,
             std::optional<std::int64_t> in_channels, bool use_bias, const Initializer& weight_init,
             const Initializer& bias_init, DType dtype, const std::optional<Path>& params) {
            return Conv(channels, kernel_size,
                        {.stride = stride,
                         .padding = padding,
                         .output_padding = output_padding,
                         .dilation = dilation,
                         .groups = groups,
                         .in_channels = in_channels,
                         .use_bias = use_bias,
                         .weight_init = weight_init,
                         .bias_init = bias_init,
                         .dtype = dtype,
                         .params = params});
          },
          "channels"_a, "kernel_size"_a, nb::kw_only(), "stride"_a = nb::none(),
          "padding"_a = nb::none(), "output_padding"_a = nb::none(), "dilation"_a = nb::none(),
          "groups"_a = defaults.groups, "in_channels"_a = nb::none(),
          "use_bias"_a = defaults.use_bias, "weight_init"_a = defaults.weight_init,
          "bias_init"_a = defaults.bias_init, "dtype"_a = "float32", "params"_a = nb::none())
      .parameter("weight", &Conv::weight, weight)
      .optional_parameter("bias", &Conv::bias, "Of shape (channels,), or None.");
}

template <int SpatialRank>
void bind_rank(nb::module_& module) {
  const std::string name = "Conv" + std::to_string(SpatialRank) + "D";
  bind_convolution<nn::Conv<SpatialRank>>(
      module, name.c_str(), "Convolves (batch, in_channels, spatial...).",
      "Of shape (channels, in_channels / groups, kernel_size...).");
  bind_convolution<nn::ConvTranspose<SpatialRank>>(
      module, (name + "Transpose").c_str(),
      "The transpose of a convolution, whose stride raises the resolution.",
      "Of shape (in_channels, channels / groups, kernel_size...).");
}

}  // namespace

void bind_convolution_layers(nb::module_& module) {
  bind_rank<1>(module);
  bind_rank<2>(module);
  bind_rank<3>(module);
}

}  // namespace glueball::python
