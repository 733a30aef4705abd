#include "glueball/nn/shape.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/resampling.h"

namespace glueball::python {
namespace {

constexpr auto pad_documentation = R"(Puts a border around (batch, channels, spatial...).

Args:
    padding: One width, or one for each spatial axis, or all those before and then all those after.
    mode: "constant", "edge", "reflect" or "wrap", as in NumPy.
    value: What fills the border in the constant mode.)";

constexpr auto shuffle_documentation = R"(Moves channels into blocks of `factor` places.

Over two axes, (batch, channels * f * g, height, width) gives
(batch, channels, height * f, width * g).)";

template <int SpatialRank>
void bind_rank(nb::module_& module) {
  const std::string suffix = std::to_string(SpatialRank) + "D";
  BlockClass<nn::Pad<SpatialRank>>(module, ("Pad" + suffix).c_str(), pad_documentation)
      .constructor(
          [](const nn::PerAxis& padding, const std::string& word, double value) {
            const int mode = choice("Pad: mode", word, {"constant", "edge", "reflect", "wrap"});
            return nn::Pad<SpatialRank>(padding, {static_cast<PadMode>(mode), value});
          },
          "padding"_a, nb::kw_only(), "mode"_a = "constant", "value"_a = 0.0);
  using Shuffle = nn::PixelShuffle<SpatialRank>;
  BlockClass<Shuffle>(module, ("PixelShuffle" + suffix).c_str(), shuffle_documentation)
      .constructor([](const nn::PerAxis& factor) { return Shuffle(factor); }, "factor"_a);
}

}  // namespace

void bind_shape_layers(nb::module_& module) {
  bind_rank<1>(module);
  bind_rank<2>(module);
  bind_rank<3>(module);
  BlockClass<nn::Upsample>(module, "Upsample", "`interpolate` as a layer, with the same options.")
      .constructor(
          [](const std::optional<Shape>& size, const std::optional<Factors>& scale_factor,
             const std::string& mode, bool align_corners) {
            return nn::Upsample(interpolate_options(size, scale_factor, mode, align_corners));
          },
          nb::kw_only(), "size"_a = nb::none(), "scale_factor"_a = nb::none(), "mode"_a = "nearest",
          "align_corners"_a = false);
}

}  // namespace glueball::python
