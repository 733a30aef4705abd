#include "glueball/nn/convolution.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(Convolves (batch, in_channels, spatial...).

Each of `kernel_size`, `stride`, `padding` and `dilation` is one number, or one for each axis.

Args:
    channels: The size of the result's axis 1.
    kernel_size: The size of the window.
    stride: The step from one window to the next; by default 1.
    padding: Zeros at both ends of each axis; by default none.
    dilation: The step from one tap to the next; by default 1.
    groups: How many independent groups the channels form.
    in_channels: By default the first input gives it.
    use_bias: Whether there is a `bias`.
    weight_init: Makes the first `weight`.
    bias_init: Makes the first `bias`.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

template <class Conv>
void bind_convolution(nb::module_& module, const char* name) {
  const nn::ConvOptions defaults;
  BlockClass<Conv>(module, name, documentation)
      .constructor(
          [](std::int64_t channels, const nn::PerAxis& kernel_size, const nn::PerAxis& stride,
             const nn::PerAxis& padding, const nn::PerAxis& dilation, std::int64_t groups,
             std::optional<std::int64_t> in_channels, bool use_bias, const Initializer& weight_init,
             const Initializer& bias_init, DType dtype, const std::optional<Path>& params) {
            return Conv(channels, kernel_size,
                        {.stride = stride,
                         .padding = padding,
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
          "padding"_a = nb::none(), "dilation"_a = nb::none(), "groups"_a = defaults.groups,
          "in_channels"_a = nb::none(), "use_bias"_a = defaults.use_bias,
          "weight_init"_a = defaults.weight_init, "bias_init"_a = defaults.bias_init,
          "dtype"_a = "float32", "params"_a = nb::none())
      .parameter("weight", &Conv::weight,
                 "Of shape (channels, in_channels / groups, kernel_size...).")
      .optional_parameter("bias", &Conv::bias, "Of shape (channels,), or None.");
}

}  // namespace

void bind_convolution_layers(nb::module_& module) {
  bind_convolution<nn::Conv1D>(module, "Conv1D");
  bind_convolution<nn::Conv2D>(module, "Conv2D");
  bind_convolution<nn::Conv3D>(module, "Conv3D");
}

}  // namespace glueball::python
