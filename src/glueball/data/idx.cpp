#include "glueball/data/idx.h"

#include <zlib.h>

#include <cerrno>
#include <optional>

#include "glueball/base/fail.h"
#include "glueball/io/contents.h"
#include "glueball/io/file.h"

namespace glueball::data {
namespace {

using Bytes = std::vector<std::uint8_t>;

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rbe")) {
    if (file_ == nullptr) {
      fail_with_errno();
    }
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { gzclose(file_); }

  // It grows with what the file really holds, and not with what its header claims.
  Bytes read_up_to(std::int64_t count) {
    constexpr std::int64_t chunk = 1 << 20;
    Bytes bytes;
    for (int got = 1; got > 0 && std::ssize(bytes) < count;) {
      const std::int64_t before = std::ssize(bytes);
      bytes.resize(std::min(count, before + chunk));
      got = gzread(file_, bytes.data() + before, bytes.size() - before);
      check();
      bytes.resize(before + got);
    }
    return bytes;
  }

  Bytes read(std::int64_t count, std::string_view what) {
    if (gzdirect(file_) == 0) {
      io::locate_errors(path_, [&] { io::check_unpacked_size(io::known_size(path_), count); });
    }
    Bytes bytes = read_up_to(count);
    if (std::ssize(bytes) < count) {
      fail<FormatError>("{}: the file is truncated: it has {} of the {} bytes of {}", path_,
                        bytes.size(), count, what);
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail_with_errno() const {
    const std::error_code code(errno, std::generic_category());
    throw FileError(fmt::format("{}: cannot read the file: {}", path_, code.message()), code);
  }

  void check() const {
    int status = Z_OK;
    gzerror(file_, &status);
    if (status == Z_ERRNO) {
      fail_with_errno();
    }
    if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    }
    if (status != Z_OK) {
      fail<FormatError>("{}: the gzip data is {}; fetch the file again", path_,
                        status == Z_BUF_ERROR ? "truncated" : "damaged");
    }
  }

  const std::string& path_;
  gzFile file_;
};

std::optional<DType> dtype_for(std::uint8_t code) {
  switch (code) {
    case 0x08:
      return DType::uint8;
    case 0x09:
      return DType::int8;
    case 0x0b:
      return DType::int16;
    case 0x0c:
      return DType::int32;
    case 0x0d:
      return DType::float32;
    case 0x0e:
      return DType::float64;
    default:
      return std::nullopt;
  }
}

// IDX is big-endian, and every supported CPU little-endian.
Tensor to_tensor(Bytes bytes, const Dims& dims, DType dtype) {
  for (auto element = bytes.begin(); size_of(dtype) > 1 && element != bytes.end();
       element += size_of(dtype)) {
    std::reverse(element, element + size_of(dtype));
  }
  return Tensor::from_bytes(bytes.data(), dims, dtype);
}

}  // namespace

Tensor load_idx(const std::string& path) {
  Reader reader(path);
  const Bytes magic = reader.read(4, "an IDX header");
  const std::optional<DType> dtype = dtype_for(magic[2]);
  if (magic[0] != 0 || magic[1] != 0 || !dtype) {
    fail<FormatError>("{}: this is not an IDX file: it starts with {:02x} {:02x} {:02x} {:02x}",
                      path, magic[0], magic[1], magic[2], magic[3]);
  }
  const std::vector<std::int64_t> sizes =
      to_tensor(reader.read(4 * magic[3], "its shape"), {magic[3]}, DType::uint32)
          .to_vector<std::int64_t>();
  const Dims dims(sizes.begin(), sizes.end());
  try {
    check_shape(path, dims);
  } catch (const ValueError& error) {
    throw FormatError(error.what());
  }
  Bytes elements = reader.read(product(dims) * size_of(*dtype), fmt::format("{} {}", *dtype, dims));
  // Reaching the end also makes zlib verify the checksum.
  if (!reader.read_up_to(1).empty()) {
    fail<FormatError>("{}: the file goes on after the {} {} that its header declares", path, *dtype,
                      dims);
  }
  return to_tensor(std::move(elements), dims, *dtype);
}

}  // namespace glueball::data
