#include "bindings/define.h"
#include "bindings/model/parts.h"
#include "glueball/data/idx.h"
#include "glueball/data/image.h"
#include "glueball/data/image_transforms.h"

namespace glueball::python {
namespace {

data::ImageOptions image_options(std::string_view who, std::string_view mode,
                                 std::optional<DType> dtype, bool upright,
                                 std::int64_t max_pixels) {
  const int index = choice(who, mode, {"rgb", "grey", "rgba", "grey_alpha", "stored"});
  return {static_cast<data::ImageMode>(index), dtype.value_or(DType::uint8), upright, max_pixels};
}

data::ResizeOptions resize_options(std::string_view who, std::string_view filter) {
  return {static_cast<data::ResizeFilter>(choice(who, filter, {"nearest", "bilinear", "bicubic"}))};
}

void bind_decoding(nb::module_& module) {
  const std::int64_t default_limit = data::ImageOptions().max_pixels;
  module.def(
      "load_image",
      [](const FilePath& path, std::string_view mode, std::optional<DType> dtype, bool upright,
         std::int64_t max_pixels) {
        const auto options = image_options("load_image", mode, dtype, upright, max_pixels);
        const ReleaseGil released;
        return data::load_image(path.text, options);
      },
      "path"_a, nb::kw_only(), "mode"_a = "rgb", "dtype"_a = nb::none(), "upright"_a = true,
      "max_pixels"_a = default_limit,
      R"(The JPEG or PNG image in a file, of the shape (height, width, channels).

Args:
    path: The file. Its contents tell the format.
    mode: "rgb", "grey", "rgba", "grey_alpha", or "stored" for whichever the file has.
    dtype: uint8, the default, or uint16. White is its greatest value.
    upright: Turns the image as its EXIF orientation says.
    max_pixels: A larger image is refused before any memory is taken for it.)");
  module.def(
      "decode_image",
      [](const nb::bytes& contents, std::string_view mode, std::optional<DType> dtype, bool upright,
         std::int64_t max_pixels) {
        const auto options = image_options("decode_image", mode, dtype, upright, max_pixels);
        const auto bytes = std::as_bytes(std::span(contents.c_str(), contents.size()));
        const ReleaseGil released;
        return data::decode_image(bytes, options);
      },
      "contents"_a, nb::kw_only(), "mode"_a = "rgb", "dtype"_a = nb::none(), "upright"_a = true,
      "max_pixels"_a = default_limit, "`load_image` for the contents of a file.");
}

void bind_transforms(nb::module_& module) {
  module.def(
      "resize",
      [](const Tensor& image, std::int64_t height, std::int64_t width, std::string_view filter) {
        const auto options = resize_options("resize", filter);
        const ReleaseGil released;
        return data::resize(image, height, width, options);
      },
      "image"_a, "height"_a, "width"_a, nb::kw_only(), "filter"_a = "bilinear",
      "An image at another size, antialiased as in Pillow, with no gradient. The filter is "
      "\"nearest\", \"bilinear\" or \"bicubic\".");
  module.def(
      "resize_shorter_side",
      [](const Tensor& image, std::int64_t size, std::string_view filter) {
        const auto options = resize_options("resize_shorter_side", filter);
        const ReleaseGil released;
        return data::resize_shorter_side(image, size, options);
      },
      "image"_a, "size"_a, nb::kw_only(), "filter"_a = "bilinear",
      "`resize` that makes the shorter side `size`, and the other in proportion, rounded down.");
  module.def("center_crop", data::center_crop, "image"_a, "height"_a, "width"_a,
             "The middle of an image of the shape (height, width, channels).");
}

}  // namespace

void bind_data(nb::module_& module) {
  module.def(
      "load_idx", [](const FilePath& path) { return data::load_idx(path.text); }, nb::arg("path"),
      nb::call_guard<ReleaseGil>(),
      "The array in an IDX file, which is MNIST's format, gzipped or not.");
  bind_decoding(module);
  bind_transforms(module);
}

}  // namespace glueball::python
