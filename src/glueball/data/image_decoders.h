#pragma once

#include <memory>

#include "glueball/data/image.h"

// What image.cpp needs from each format. Their errors do not name the file.

namespace glueball::data {

/// Rows of pixels with 1 (grey), 3 (RGB) or 4 (RGBA) samples each.
struct Raster {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 0;
  /// uint8, or uint16 if the options ask for that and the format can have it.
  DType dtype = DType::uint8;
  std::unique_ptr<std::byte[]> samples;
  /// What `ImageMode::stored` means for this file.
  ImageMode stored = ImageMode::rgb;
  /// The TIFF structure of its EXIF data, if it has any.
  std::string exif;

  /// Takes the memory for `samples`, untouched, unless there are more than `max_pixels`.
  std::span<std::byte> allocate(std::int64_t max_pixels);
};

Raster decode_jpeg(std::span<const std::byte> contents, const ImageOptions& options);
Raster decode_png(std::span<const std::byte> contents, const ImageOptions& options);

}  // namespace glueball::data
