#include <csetjmp>
#include <cstdio>

// These need <cstdio> first, and each other in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "glueball/base/fail.h"
#include "glueball/base/function_ref.h"
#include "glueball/data/image_decoders.h"

namespace glueball::data {
namespace {

/// Each scan of a progressive file is a pass over the whole image. Encoders write about ten.
constexpr int max_scans = 500;

/// libjpeg's state, with its errors as exceptions.
class Decompressor : public jpeg_decompress_struct {
 public:
  Decompressor() : jpeg_decompress_struct() {
    err = jpeg_std_error(&errors_);
    errors_.error_exit = stop;
    errors_.emit_message = stop_if_pixels_are_lost;
    client_data = this;
    guard([this] { jpeg_create_decompress(this); });
    monitor_.progress_monitor = stop_if_endless;
    progress = &monitor_;
  }
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(this); }

  /// Runs calls of libjpeg. An error jumps out of `calls`, which must own nothing meanwhile.
  void guard(FunctionRef<void()> calls) {
    if (setjmp(exit_) != 0) {
      raise();
    }
    calls();
  }

 private:
  static Decompressor& of(j_common_ptr state) {
    return *static_cast<Decompressor*>(state->client_data);
  }

  [[noreturn]] static void stop(j_common_ptr state) { std::longjmp(of(state).exit_, 1); }

  // libjpeg only warns of these, and fills the rest with grey. Other warnings are harmless.
  static void stop_if_pixels_are_lost(j_common_ptr state, int /*level*/) {
    const int code = state->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
        code == JWRN_MUST_RESYNC) {
      stop(state);
    }
  }

  static void stop_if_endless(j_common_ptr state) {
    if (of(state).input_scan_number > max_scans) {
      stop(state);
    }
  }

  [[noreturn]] void raise() {
    if (input_scan_number > max_scans) {
      fail<FormatError>("the JPEG has more than {} scans", max_scans);
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) {
      fail<FormatError>("the JPEG is truncated");
    }
    std::array<char, JMSG_LENGTH_MAX> message = {};
    errors_.format_message(reinterpret_cast<j_common_ptr>(this), message.data());
    fail<FormatError>("cannot decode the JPEG: {}", message.data());
  }

  jpeg_error_mgr errors_ = {};
  jpeg_progress_mgr monitor_ = {};
  std::jmp_buf exit_ = {};
};

std::string exif_of(const Decompressor& jpeg) {
  constexpr std::string_view tag("Exif\0\0", 6);
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(tag)) {
      return std::string(data.substr(tag.size()));
    }
  }
  return {};
}

/// Files hold the inks inverted, as Photoshop wrote them, so each is the light that it leaves.
void inks_to_rgba(std::span<std::byte> samples) {
  for (std::size_t pixel = 0; pixel < samples.size(); pixel += 4) {
    const int light = static_cast<int>(samples[pixel + 3]);
    for (std::byte& sample : samples.subspan(pixel, 3)) {
      sample = static_cast<std::byte>((static_cast<int>(sample) * light + 127) / 255);
    }
    samples[pixel + 3] = std::byte{255};
  }
}

}  // namespace

Raster decode_jpeg(std::span<const std::byte> contents, const ImageOptions& options) {
  Decompressor jpeg;
  jpeg.guard([&] {
    jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(contents.data()), contents.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg, TRUE);
  });
  // By default libjpeg turns YCbCr into RGB, and YCCK into CMYK.
  if (jpeg.out_color_space == JCS_UNKNOWN) {
    fail<FormatError>("a JPEG of {} components has no known colours", jpeg.num_components);
  }
  Raster raster = {.height = jpeg.image_height,
                   .width = jpeg.image_width,
                   .channels = jpeg.num_components,
                   .stored = jpeg.num_components == 1 ? ImageMode::grey : ImageMode::rgb,
                   .exif = exif_of(jpeg)};
  const std::span<std::byte> samples = raster.allocate(options.max_pixels);
  jpeg.guard([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      auto* row = reinterpret_cast<JSAMPROW>(
          &samples[jpeg.output_scanline * raster.width * raster.channels]);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (jpeg.out_color_space == JCS_CMYK) {
    inks_to_rgba(samples);
  }
  return raster;
}

}  // namespace glueball::data
