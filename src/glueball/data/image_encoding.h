#pragma once

#include <string>

#include "glueball/engine/tensor.h"

// Tensors of the shape (height, width, channels) as the contents of JPEG and PNG files.

namespace glueball::data {

/// Options of `encode_jpeg`.
struct JpegOptions {
  /// From 1 to 100.
  int quality = 95;
  /// Keeps the colours at half the resolution (4:2:0), as most files do.
  bool subsample = true;
};

/// A grey or RGB uint8 image as a baseline JPEG.
std::string encode_jpeg(const Tensor& image, const JpegOptions& options = {});

/// Options of `encode_png`.
struct PngOptions {
  /// zlib's level, from 0 to 9.
  int compression = 6;
};

/// A uint8 or uint16 image as a PNG. One to four channels are grey, grey and alpha, RGB and RGBA.
std::string encode_png(const Tensor& image, const PngOptions& options = {});

/// Writes `image` in the format that the extension of `path` names: .jpg, .jpeg or .png.
void save_image(const std::string& path, const Tensor& image);

}  // namespace glueball::data
