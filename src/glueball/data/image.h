#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "glueball/engine/tensor.h"

// JPEG and PNG files as tensors of the shape (height, width, channels). The contents tell the
// format. Colour profiles and gamma are not applied.

namespace glueball::data {

/// The channels of a decoded image.
enum class ImageMode : std::uint8_t {
  rgb,         ///< Any alpha is dropped, not blended.
  grey,        ///< Colours become their ITU-R 601 luma.
  rgba,        ///< An image without alpha is opaque.
  grey_alpha,  ///< The same for grey.
  stored,      ///< Whichever of those the file has. A palette and CMYK count as colour.
};

/// Options of `load_image` and `decode_image`.
struct ImageOptions {
  ImageMode mode = ImageMode::rgb;
  /// uint8 or uint16. White is its greatest value, whatever the depth of the file.
  DType dtype = DType::uint8;
  /// Turns the image as its EXIF orientation says, as a viewer does.
  bool upright = true;
  /// An image of more pixels is refused before any memory is taken for them.
  std::int64_t max_pixels = std::int64_t{1} << 27;
};

/// The image in the file at `path`. Raises `FileError` if the file cannot be read, and
/// `FormatError` if it is no JPEG or PNG, or is truncated, damaged or too large.
Tensor load_image(const std::string& path, const ImageOptions& options = {});

/// The same for the contents of a file, which errors call `name`.
Tensor decode_image(std::span<const std::byte> contents, const ImageOptions& options = {},
                    const std::string& name = "decode_image");

/// Whether a file that starts with `start` claims to be a JPEG or a PNG. Eight bytes are enough.
bool is_image(std::span<const std::byte> start);

}  // namespace glueball::data
