#include "bindings/define.h"
#include "bindings/model/bytes.h"
#include "bindings/model/image_options.h"
#include "bindings/model/parts.h"
#include "glueball/data/idx.h"
#include "glueball/data/image_colors.h"
#include "glueball/data/image_encoding.h"

namespace glueball::python {

data::ImageOptions image_options(std::string_view who, std::string_view mode,
                                 std::optional<DType> dtype, bool upright,
                                 std::int64_t max_pixels) {
  const int index =
      choice(std::string(who) + ": mode", mode, {"rgb", "grey", "rgba", "grey_alpha", "stored"});
  return {static_cast<data::ImageMode>(index), dtype.value_or(DType::uint8), upright, max_pixels};
}

data::ResizeOptions resize_options(std::string_view who, std::string_view filter) {
  return {static_cast<data::ResizeFilter>(
      choice(std::string(who) + ": filter", filter, {"nearest", "bilinear", "bicubic"}))};
}

namespace {

void bind_encoding(nb::module_& module) {
  module.def(
      "encode_jpeg",
      [](const Tensor& image, int quality, bool subsample) {
        return bytes_without_gil([&] { return data::encode_jpeg(image, {quality, subsample}); });
      },
      "image"_a, nb::kw_only(), "quality"_a = data::JpegOptions().quality, "subsample"_a = true,
      "A grey or RGB uint8 image as a JPEG. `subsample` keeps the colours at half the resolution.");
  module.def(
      "encode_png",
      [](const Tensor& image, int compression) {
        return bytes_without_gil([&] { return data::encode_png(image, {compression}); });
      },
      "image"_a, nb::kw_only(), "compression"_a = data::PngOptions().compression,
      "A uint8 or uint16 image of one to four channels as a PNG. `compression` is from 0 to 9.");
  module.def(
      "save_image",
      [](const FilePath& path, const Tensor& image) { data::save_image(path.text, image); },
      "path"_a, "image"_a, without_gil, "Writes `image` as a .jpg, .jpeg or .png file.");
}

void bind_colors(nb::module_& module) {
  module.def("to_tensor", data::to_tensor, "image"_a, without_gil,
             "An image, or a batch, as float32 of the shape (channels, height, width) in which "
             "white is 1.");
  module.def(
      "adjust_colors",
      [](const Tensor& image, double brightness, double contrast, double saturation, double hue) {
        using Kind = data::ColorChange::Kind;
        std::vector<data::ColorChange> changes = {{Kind::brightness, brightness},
                                                  {Kind::contrast, contrast},
                                                  {Kind::saturation, saturation},
                                                  {Kind::hue, hue}};
        std::erase_if(changes, [](const data::ColorChange& change) {
          return change.amount == (change.kind == Kind::hue ? 0 : 1);
        });
        return data::adjust_colors(image, changes);
      },
      "image"_a, nb::kw_only(), "brightness"_a = 1.0, "contrast"_a = 1.0, "saturation"_a = 1.0,
      "hue"_a = 0.0, without_gil,
      "A grey or RGB image after three factors and a turn of the hue, from -0.5 to 0.5, in this "
      "order.");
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

void bind_sizes(nb::module_& module) {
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
  bind_encoding(module);
  bind_colors(module);
  bind_sizes(module);
}

}  // namespace glueball::python
