#include "glueball/data/image.h"

#include <cstring>
#include <istream>
#include <limits>

#include "glueball/base/fail.h"
#include "glueball/data/image_decoders.h"
#include "glueball/io/file.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"

namespace glueball::data {
namespace {

constexpr std::string_view jpeg_signature = "\xff\xd8\xff";
constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

bool starts_with(std::span<const std::byte> bytes, std::string_view signature) {
  return bytes.size() >= signature.size() &&
         std::memcmp(bytes.data(), signature.data(), signature.size()) == 0;
}

/// The orientation in a TIFF structure, from 1 to 8. Viewers take any fault there as 1, upright.
int orientation_in(std::string_view tiff) {
  constexpr std::uint64_t orientation_tag = 0x0112;
  constexpr std::uint64_t long_type = 4;
  constexpr std::uint64_t entry_bytes = 12;
  const bool big_endian = tiff.starts_with("MM");
  const auto number_at = [&](std::uint64_t offset, std::uint64_t bytes) {
    std::uint64_t number = 0;
    for (std::uint64_t i = 0; i < bytes && offset + bytes <= tiff.size(); ++i) {
      const char byte = tiff[offset + (big_endian ? i : bytes - 1 - i)];
      number = number << 8 | static_cast<std::uint8_t>(byte);
    }
    return number;
  };
  const std::uint64_t directory = number_at(4, 4);
  for (std::uint64_t i = 0, count = number_at(directory, 2); i < count; ++i) {
    const std::uint64_t entry = directory + 2 + i * entry_bytes;
    if (number_at(entry, 2) == orientation_tag) {
      const std::uint64_t value =
          number_at(entry + 8, number_at(entry + 2, 2) == long_type ? 4 : 2);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

Tensor turned_upright(const Tensor& image, int orientation) {
  if (orientation == 1) {
    return image;
  }
  // Orientations 5 to 8 are 1 to 4 of the transposed image.
  const std::array<Dims, 4> flipped_axes = {Dims{}, Dims{1}, Dims{0, 1}, Dims{0}};
  return contiguous(
      flip(orientation > 4 ? swapaxes(image, 0, 1) : image, flipped_axes[(orientation - 1) % 4]));
}

/// ITU-R 601's weights in 16-bit fixed point. They add up to one, so a grey stays as it is.
std::uint32_t luma(std::uint32_t red, std::uint32_t green, std::uint32_t blue) {
  return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16;
}

template <class From, class To>
Tensor in_mode(const Raster& raster, ImageMode mode) {
  constexpr std::uint32_t opaque = std::numeric_limits<From>::max();
  constexpr std::uint32_t widen = std::numeric_limits<To>::max() / opaque;
  const bool in_colour = mode == ImageMode::rgb || mode == ImageMode::rgba;
  const bool with_alpha = mode == ImageMode::rgba || mode == ImageMode::grey_alpha;
  const int channels = (in_colour ? 3 : 1) + (with_alpha ? 1 : 0);
  const Shape shape = {raster.height, raster.width, channels};
  if (widen == 1 && channels == raster.channels) {
    return Tensor::from_bytes(raster.samples.get(), shape, dtype_of<To>());
  }
  std::vector<To> samples(raster.height * raster.width * channels);
  const auto* from = reinterpret_cast<const From*>(raster.samples.get());
  const int step = raster.channels == 1 ? 0 : 1;
  for (auto to = samples.begin(); to != samples.end(); from += raster.channels) {
    if (in_colour) {
      for (int channel = 0; channel < 3; ++channel) {
        *to++ = from[channel * step] * widen;
      }
    } else {
      *to++ = luma(from[0] * widen, from[step] * widen, from[2 * step] * widen);
    }
    if (with_alpha) {
      *to++ = (raster.channels == 4 ? from[3] : opaque) * widen;
    }
  }
  return asarray(samples, shape);
}

Tensor to_tensor(const Raster& raster, const ImageOptions& options) {
  const ImageMode mode = options.mode == ImageMode::stored ? raster.stored : options.mode;
  if (raster.dtype == DType::uint16) {
    return in_mode<std::uint16_t, std::uint16_t>(raster, mode);
  }
  return options.dtype == DType::uint16 ? in_mode<std::uint8_t, std::uint16_t>(raster, mode)
                                        : in_mode<std::uint8_t, std::uint8_t>(raster, mode);
}

}  // namespace

std::span<std::byte> Raster::allocate(std::int64_t max_pixels) {
  // Neither format has a side of 2^31, so the product fits.
  if (const std::int64_t limit = std::min(max_pixels, max_elements / 4); height * width > limit) {
    fail<FormatError>("the image is {} wide and {} high, which is over max_pixels, {}", width,
                      height, limit);
  }
  const std::size_t bytes = height * width * channels * size_of(dtype);
  samples = std::make_unique_for_overwrite<std::byte[]>(bytes);
  return {samples.get(), bytes};
}

bool is_image(std::span<const std::byte> start) {
  return starts_with(start, jpeg_signature) || starts_with(start, png_signature);
}

Tensor decode_image(std::span<const std::byte> contents, const ImageOptions& options,
                    const std::string& name) {
  if (options.dtype != DType::uint8 && options.dtype != DType::uint16) {
    fail<TypeError>("{}: an image decodes to uint8 or uint16, not {}; convert it afterwards", name,
                    options.dtype);
  }
  if (!is_image(contents)) {
    fail<FormatError>("{}: {}", name,
                      contents.empty() ? "the file is empty" : "this is neither a JPEG nor a PNG");
  }
  Raster raster;
  io::locate_errors(name, [&] {
    raster = (starts_with(contents, png_signature) ? decode_png : decode_jpeg)(contents, options);
  });
  return turned_upright(to_tensor(raster, options),
                        options.upright ? orientation_in(raster.exif) : 1);
}

Tensor load_image(const std::string& path, const ImageOptions& options) {
  constexpr std::size_t chunk = 1 << 16;
  std::vector<std::byte> contents;
  io::read_file(path, [&](std::istream& stream) {
    // The first chunk is enough to refuse a file of another kind, however long it is.
    while (stream && (contents.empty() || is_image(contents))) {
      const std::size_t before = contents.size();
      contents.resize(before + chunk);
      stream.read(reinterpret_cast<char*>(&contents[before]), chunk);
      contents.resize(before + stream.gcount());
    }
  });
  return decode_image(contents, options, path);
}

}  // namespace glueball::data
