#include "glueball/data/transforms.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include "bindings/define.h"
#include "bindings/model/data_parts.h"
#include "bindings/model/image_options.h"

namespace glueball::python {
namespace {

namespace transforms = data::transforms;
using Pair = std::pair<double, double>;
using PerChannel = std::variant<double, std::vector<double>>;

std::vector<double> values_of(const PerChannel& values) {
  const double* only = std::get_if<double>(&values);
  return only != nullptr ? std::vector{*only} : std::get<std::vector<double>>(values);
}

void bind_sizes(nb::module_& module) {
  module.def(
      "resize",
      [](std::int64_t height, std::int64_t width, std::string_view filter) {
        return transforms::resize(height, width, resize_options("resize", filter));
      },
      "height"_a, "width"_a, nb::kw_only(), "filter"_a = "bilinear", "`data.resize` as a step.");
  module.def(
      "resize_shorter_side",
      [](std::int64_t size, std::string_view filter) {
        return transforms::resize_shorter_side(size, resize_options("resize_shorter_side", filter));
      },
      "size"_a, nb::kw_only(), "filter"_a = "bilinear", "`data.resize_shorter_side` as a step.");
  module.def("center_crop", transforms::center_crop, "height"_a, "width"_a,
             "`data.center_crop` as a step.");
  module.def(
      "random_crop",
      [](std::int64_t height, std::int64_t width, std::int64_t padding, std::string_view mode,
         double value) {
        const int index =
            choice("random_crop: mode", mode, {"constant", "edge", "reflect", "wrap"});
        return transforms::random_crop(height, width,
                                       {padding, static_cast<PadMode>(index), value});
      },
      "height"_a, "width"_a, nb::kw_only(), "padding"_a = 0, "mode"_a = "constant", "value"_a = 0.0,
      "A part of the image at a random place, after `padding` on every side as `pad` adds it.");
  const transforms::RandomResizedCropOptions usual;
  module.def(
      "random_resized_crop",
      [](std::int64_t height, std::int64_t width, Pair scale, Pair ratio, std::string_view filter) {
        return transforms::random_resized_crop(
            height, width,
            {{scale.first, scale.second},
             {ratio.first, ratio.second},
             resize_options("random_resized_crop", filter).filter});
      },
      "height"_a, "width"_a, nb::kw_only(), "scale"_a = Pair(usual.scale.low, usual.scale.high),
      "ratio"_a = Pair(usual.ratio.low, usual.ratio.high), "filter"_a = "bilinear",
      "A random part, resized. `scale` bounds its share of the area, and `ratio` its width over "
      "its "
      "height.");
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<data::Transform>(
      module, "Transform", "A function of an image, which a loader's workers run without the GIL.")
      .def(
          "__call__", [](const data::Transform& self, const Tensor& image) { return self(image); },
          "image"_a, without_gil);
  module.def("_compose", transforms::compose, "steps"_a, "`compose` of built-in steps.");
  bind_sizes(module);
  module.def("random_horizontal_flip", transforms::random_horizontal_flip, "probability"_a = 0.5,
             "Swaps left and right, with the given probability.");
  module.def("random_vertical_flip", transforms::random_vertical_flip, "probability"_a = 0.5,
             "Swaps top and bottom, with the given probability.");
  module.def(
      "color_jitter",
      [](double brightness, double contrast, double saturation, double hue) {
        return transforms::color_jitter({brightness, contrast, saturation, hue});
      },
      "brightness"_a = 0.0, "contrast"_a = 0.0, "saturation"_a = 0.0, "hue"_a = 0.0,
      "`data.adjust_colors` in a random order, by amounts up to these away from no change.");
  module.def("to_tensor", transforms::to_tensor, "`data.to_tensor` as a step.");
  module.def(
      "normalize",
      [](const PerChannel& mean, const PerChannel& stddev) {
        return transforms::normalize(values_of(mean), values_of(stddev));
      },
      "mean"_a, "stddev"_a,
      "`(x - mean) / stddev` for floats of the shape (channels, height, width).");
}

}  // namespace glueball::python
