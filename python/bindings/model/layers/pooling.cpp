#include "glueball/nn/pooling.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

std::string documentation(const char* reduction, const char* own_argument) {
  return std::string("The ") + reduction + R"( of each window of (batch, channels, spatial...).

Args:
    size: That of the window: one number, or one for each axis.
    stride: By default the size of the window.
    padding: At both ends of each axis; by default none.
    ceil_mode: Adds a last window that hangs over the end.
    )" + own_argument;
}

template <class Pool>
void bind_max_pool(nb::module_& module, const char* name) {
  const std::string doc = documentation(
      "largest element", "dilation: The step from one tap to the next; by default 1.");
  BlockClass<Pool>(module, name, doc.c_str())
      .constructor(
          [](const nn::PerAxis& size, const nn::PerAxis& stride, const nn::PerAxis& padding,
             bool ceil_mode, const nn::PerAxis& dilation) {
            return Pool(size, {.stride = stride,
                               .padding = padding,
                               .dilation = dilation,
                               .ceil_mode = ceil_mode});
          },
          "size"_a = 2, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = nb::none(),
          "ceil_mode"_a = false, "dilation"_a = nb::none());
}

template <class Pool>
void bind_average_pool(nb::module_& module, const char* name) {
  const std::string doc =
      documentation("mean", "count_include_pad: Whether the padding counts, as zeros.");
  BlockClass<Pool>(module, name, doc.c_str())
      .constructor(
          [](const nn::PerAxis& size, const nn::PerAxis& stride, const nn::PerAxis& padding,
             bool ceil_mode, bool count_include_pad) {
            return Pool(size, {.stride = stride,
                               .padding = padding,
                               .ceil_mode = ceil_mode,
                               .count_include_pad = count_include_pad});
          },
          "size"_a = 2, nb::kw_only(), "stride"_a = nb::none(), "padding"_a = nb::none(),
          "ceil_mode"_a = false, "count_include_pad"_a = true);
}

template <nn::PoolKind Kind, int SpatialRank, int... Others>
void bind_adaptive_pools(nb::module_& module, const std::string& kind,
                         const std::string& reduction) {
  using Adaptive = nn::AdaptivePool<Kind, SpatialRank>;
  using Global = nn::GlobalPool<Kind, SpatialRank>;
  const std::string name = kind + "Pool" + std::to_string(SpatialRank) + "D";
  const std::string of_each = "The " + reduction + " of each ";
  BlockClass<Adaptive>(module, ("Adaptive" + name).c_str(),
                       (of_each + "window that takes the spatial axes to `output_size`.").c_str())
      .constructor([](const nn::PerAxis& size) { return Adaptive(size); }, "output_size"_a);
  BlockClass<Global>(module, ("Global" + name).c_str(),
                     (of_each + "channel. The spatial axes stay, with size 1.").c_str())
      .constructor([] { return Global(); });
  if constexpr (sizeof...(Others) > 0) {
    bind_adaptive_pools<Kind, Others...>(module, kind, reduction);
  }
}

}  // namespace

void bind_pooling_layers(nb::module_& module) {
  bind_max_pool<nn::MaxPool1D>(module, "MaxPool1D");
  bind_max_pool<nn::MaxPool2D>(module, "MaxPool2D");
  bind_max_pool<nn::MaxPool3D>(module, "MaxPool3D");
  bind_average_pool<nn::AvgPool1D>(module, "AvgPool1D");
  bind_average_pool<nn::AvgPool2D>(module, "AvgPool2D");
  bind_average_pool<nn::AvgPool3D>(module, "AvgPool3D");
  bind_adaptive_pools<nn::PoolKind::max, 1, 2, 3>(module, "Max", "largest element");
  bind_adaptive_pools<nn::PoolKind::average, 1, 2, 3>(module, "Avg", "mean");
}

}  // namespace glueball::python
