#include "glueball/data/image_encoding.h"

#include <spng.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <ostream>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "glueball/base/fail.h"
#include "glueball/data/image_files.h"
#include "glueball/data/image_shapes.h"
#include "glueball/engine/value.h"
#include "glueball/io/file.h"
#include "glueball/ops/creation.h"

namespace glueball::data {
namespace {

/// libjpeg's state, writing to a string. `jpeg_mem_dest` would lose track of its memory on an
/// error.
class Compressor : public jpeg_compress_struct {
 public:
  Compressor() : jpeg_compress_struct() {
    err = jpeg_std_error(&errors_);
    errors_.error_exit = [](j_common_ptr state) { std::longjmp(of(state).exit_, 1); };
    client_data = this;
    destination_.init_destination = [](j_compress_ptr state) { of(state).drain(0); };
    destination_.empty_output_buffer = [](j_compress_ptr state) -> boolean {
      of(state).drain(chunk_bytes);
      return TRUE;
    };
    destination_.term_destination = [](j_compress_ptr state) {
      of(state).drain(chunk_bytes - state->dest->free_in_buffer);
    };
  }
  Compressor(const Compressor&) = delete;
  Compressor& operator=(const Compressor&) = delete;
  ~Compressor() { jpeg_destroy_compress(this); }

  /// What `calls` write. An error jumps out of them, so they must own nothing.
  std::string run(FunctionRef<void()> calls) {
    if (setjmp(exit_) != 0) {
      std::array<char, JMSG_LENGTH_MAX> message = {};
      errors_.format_message(reinterpret_cast<j_common_ptr>(this), message.data());
      fail("encode_jpeg: {}", message.data());
    }
    jpeg_create_compress(this);
    dest = &destination_;
    calls();
    return std::move(contents_);
  }

 private:
  static constexpr std::size_t chunk_bytes = 1 << 14;

  static Compressor& of(auto* state) { return *static_cast<Compressor*>(state->client_data); }

  void drain(std::size_t count) {
    contents_.append(reinterpret_cast<const char*>(chunk_.data()), count);
    destination_.next_output_byte = chunk_.data();
    destination_.free_in_buffer = chunk_bytes;
  }

  jpeg_error_mgr errors_ = {};
  jpeg_destination_mgr destination_ = {};
  std::jmp_buf exit_ = {};
  std::array<JOCTET, chunk_bytes> chunk_ = {};
  std::string contents_;
};

void check_png(int status) {
  if (status != SPNG_OK) {
    fail("encode_png: {}", spng_strerror(status));
  }
}

}  // namespace

std::string encode_jpeg(const Tensor& image, const JpegOptions& options) {
  const Dims dims = image_dims("encode_jpeg", image);
  if (image.dtype() != DType::uint8) {
    fail<TypeError>("encode_jpeg: the image must be uint8, not {}", image.dtype());
  }
  check_grey_or_rgb("encode_jpeg", dims);
  if (options.quality < 1 || options.quality > 100) {
    fail("encode_jpeg: quality must be from 1 to 100, not {}", options.quality);
  }
  std::vector<JSAMPLE> samples = image.to_vector<JSAMPLE>();
  Compressor jpeg;
  return jpeg.run([&] {
    jpeg.image_height = dims[0];
    jpeg.image_width = dims[1];
    jpeg.input_components = static_cast<int>(dims[2]);
    jpeg.in_color_space = dims[2] == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, options.quality, TRUE);
    if (!options.subsample) {
      jpeg.comp_info[0].h_samp_factor = 1;
      jpeg.comp_info[0].v_samp_factor = 1;
    }
    jpeg_start_compress(&jpeg, TRUE);
    while (jpeg.next_scanline < jpeg.image_height) {
      JSAMPROW row = &samples[jpeg.next_scanline * dims[1] * dims[2]];
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
  });
}

std::string encode_png(const Tensor& image, const PngOptions& options) {
  constexpr std::array<std::uint8_t, 4> color_types = {
      SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, SPNG_COLOR_TYPE_TRUECOLOR,
      SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
  const Dims dims = image_dims("encode_png", image);
  if (image.dtype() != DType::uint8 && image.dtype() != DType::uint16) {
    fail<TypeError>("encode_png: the image must be uint8 or uint16, not {}", image.dtype());
  }
  if (dims[2] > std::ssize(color_types)) {
    fail("encode_png: the shape must be (height, width, 1 to 4 channels), not {}", dims);
  }
  if (options.compression < 0 || options.compression > 9) {
    fail("encode_png: compression must be from 0 to 9, not {}", options.compression);
  }
  const std::unique_ptr<spng_ctx, void (*)(spng_ctx*)> png(spng_ctx_new(SPNG_CTX_ENCODER),
                                                           spng_ctx_free);
  if (!png) {
    throw std::bad_alloc();
  }
  spng_ihdr header = {.width = static_cast<std::uint32_t>(dims[1]),
                      .height = static_cast<std::uint32_t>(dims[0]),
                      .bit_depth = static_cast<std::uint8_t>(8 * size_of(image.dtype())),
                      .color_type = color_types[dims[2] - 1]};
  check_png(spng_set_option(png.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check_png(spng_set_option(png.get(), SPNG_IMG_COMPRESSION_LEVEL, options.compression));
  check_png(spng_set_ihdr(png.get(), &header));
  const Tensor dense = contiguous(image);
  check_png(spng_encode_image(png.get(), engine::read(dense), engine::layout_of(dense).bytes(),
                              SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE));
  std::size_t bytes = 0;
  int status = SPNG_OK;
  const std::unique_ptr<void, void (*)(void*)> contents(
      spng_get_png_buffer(png.get(), &bytes, &status), &std::free);
  check_png(status);
  return {static_cast<const char*>(contents.get()), bytes};
}

void save_image(const std::string& path, const Tensor& image) {
  const std::string extension = lower_case_extension(path);
  if (extension != ".png" && extension != ".jpg" && extension != ".jpeg") {
    fail("{}: the name of an image must end in .jpg, .jpeg or .png", path);
  }
  const std::string contents = extension == ".png" ? encode_png(image) : encode_jpeg(image);
  io::write_file(path, [&](std::ostream& stream) { stream << contents; });
}

}  // namespace glueball::data
