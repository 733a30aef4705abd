#include <spng.h>

#include "glueball/base/fail.h"
#include "glueball/data/image_decoders.h"

namespace glueball::data {
namespace {

/// Text and profiles are compressed too, so a small file could claim any amount for them.
constexpr std::size_t max_metadata_bytes = 64 << 20;

void check(int status) {
  if (status == SPNG_IO_EOF) {
    fail<FormatError>("the PNG is truncated");
  }
  if (status != SPNG_OK) {
    fail<FormatError>("cannot decode the PNG: {}", spng_strerror(status));
  }
}

ImageMode stored_mode(spng_ctx* png, const spng_ihdr& header) {
  spng_trns transparency = {};
  const bool has_alpha = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA ||
                         header.color_type == SPNG_COLOR_TYPE_TRUECOLOR_ALPHA ||
                         spng_get_trns(png, &transparency) == SPNG_OK;
  if (header.color_type == SPNG_COLOR_TYPE_GRAYSCALE ||
      header.color_type == SPNG_COLOR_TYPE_GRAYSCALE_ALPHA) {
    return has_alpha ? ImageMode::grey_alpha : ImageMode::grey;
  }
  return has_alpha ? ImageMode::rgba : ImageMode::rgb;
}

}  // namespace

Raster decode_png(std::span<const std::byte> contents, const ImageOptions& options) {
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png(spng_ctx_new(0), spng_ctx_free);
  if (!png) {
    throw std::bad_alloc();
  }
  check(spng_set_chunk_limits(png.get(), max_metadata_bytes, max_metadata_bytes));
  check(spng_set_png_buffer(png.get(), contents.data(), contents.size()));
  spng_ihdr header = {};
  check(spng_get_ihdr(png.get(), &header));

  // RGBA is the one layout that libspng gives for every kind of file at both depths.
  Raster raster = {
      .height = header.height, .width = header.width, .channels = 4, .dtype = options.dtype};
  const std::span<std::byte> samples = raster.allocate(options.max_pixels);
  check(spng_decode_image(png.get(), samples.data(), samples.size(),
                          options.dtype == DType::uint8 ? SPNG_FMT_RGBA8 : SPNG_FMT_RGBA16,
                          SPNG_DECODE_TRNS));
  raster.stored = stored_mode(png.get(), header);
  if (spng_exif exif = {}; spng_get_exif(png.get(), &exif) == SPNG_OK) {
    raster.exif.assign(exif.data, exif.length);
  }
  return raster;
}

}  // namespace glueball::data
