#include "glueball/io/npy_format.h"

#include <charconv>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"

namespace glueball::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint32_t max_header_length = 1 << 16;
/// NumPy's kind and size of each dtype. It has none for bfloat16.
constexpr std::array<std::string_view, all_dtypes.size()> dtype_codes = {
    "b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "", "f4", "f8"};

struct Header {
  DType dtype = DType::float32;
  bool big_endian = false;
  bool fortran_order = false;
  Dims dims;
};

std::string_view kind_name(char kind) {
  switch (kind) {
    case 'O':
      return "Python objects, which only unpickling could read";
    case 'c':
      return "complex numbers";
    case 'S':
    case 'U':
      return "strings";
    case 'M':
    case 'm':
      return "dates or durations";
    default:
      return "elements that no tensor has";
  }
}

/// Reads the Python literal of a header, such as
/// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : text_(text) {}

  Header parse() {
    std::vector<std::string_view> wanted = {"descr", "fortran_order", "shape"};
    require(accept("{"));
    while (!accept("}")) {
      const std::string_view key = quoted();
      require(std::erase(wanted, key) == 1 && accept(":"));
      if (key == "descr") {
        parse_dtype();
      } else if (key == "shape") {
        parse_shape();
      } else {
        header_.fortran_order = accept("True");
        require(header_.fortran_order || accept("False"));
      }
      accept(",");
    }
    require(wanted.empty());
    return header_;
  }

 private:
  void require(bool condition) const {
    if (!condition) {
      fail<FormatError>("the header is damaged at its character {}", at_);
    }
  }

  void skip_spaces() { at_ = std::min(text_.size(), text_.find_first_not_of(' ', at_)); }

  bool accept(std::string_view token) {
    skip_spaces();
    const bool found = text_.substr(at_).starts_with(token);
    at_ += found ? token.size() : 0;
    return found;
  }

  std::string_view quoted() {
    require(accept("'") || accept("\""));
    const std::size_t end = text_.find(text_[at_ - 1], at_);
    require(end != std::string_view::npos);
    const std::size_t start = std::exchange(at_, end + 1);
    return text_.substr(start, end - start);
  }

  void parse_dtype() {
    if (accept("[")) {
      fail<FormatError>("structured arrays are not supported; save each field as an array");
    }
    const std::string_view code = quoted();
    const auto is_printable = [](char character) { return character > ' ' && character <= '~'; };
    require(code.size() >= 2 && code.find_first_of("<>|=") == 0 &&
            std::all_of(code.begin(), code.end(), is_printable));
    const auto* found = std::find(dtype_codes.begin(), dtype_codes.end(), code.substr(1));
    if (found == dtype_codes.end()) {
      fail<FormatError>("the dtype '{}' is not supported: it holds {}", code, kind_name(code[1]));
    }
    header_.dtype = all_dtypes[found - dtype_codes.begin()];
    header_.big_endian = code[0] == '>';
  }

  void parse_shape() {
    require(accept("("));
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] =
          std::from_chars(text_.data() + at_, text_.data() + text_.size(), size);
      require(error == std::errc() && header_.dims.size() <= max_rank);
      at_ = end - text_.data();
      header_.dims.push_back(size);
      accept("L");  // Python 2 wrote long integers so.
      accept(",");
    }
    try {
      check_shape("shape", header_.dims);
    } catch (const ValueError& error) {
      throw FormatError(error.what());
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  Header header_;
};

/// Reads a header, and takes its bytes off `remaining`.
Header read_header(ReadBytes read, std::int64_t& remaining) {
  const auto take = [&](std::int64_t count) {
    if (count > remaining) {
      fail<FormatError>("the array is truncated within its header");
    }
    std::string bytes(count, ' ');
    read(bytes.data(), count);
    remaining -= count;
    return bytes;
  };
  if (remaining < std::ssize(magic) || take(std::ssize(magic)) != magic) {
    fail<FormatError>("this is not a NumPy array: it does not start as a .npy file does");
  }
  const int version = static_cast<unsigned char>(take(2)[0]);
  if (version < 1 || version > 3) {
    fail<FormatError>("version {} of the .npy format is not supported", version);
  }
  std::uint32_t length = 0;
  take(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof(length));
  if (length > max_header_length) {
    fail<FormatError>("the header has {} bytes, and the limit is {}", length, max_header_length);
  }
  return HeaderParser(take(length)).parse();
}

engine::Layout layout_for(const Header& header) {
  Dims axes;
  for (std::int64_t axis = 0; axis < std::ssize(header.dims); ++axis) {
    axes.push_back(header.fortran_order ? std::ssize(header.dims) - 1 - axis : axis);
  }
  return engine::Layout::dense(header.dtype, header.dims, axes);
}

/// Makes the stored elements between `begin` and `end` what a tensor holds.
void to_native(const Header& header, std::byte* begin, std::byte* end) {
  const std::int64_t width = size_of(header.dtype);
  if (header.dtype == DType::boolean) {
    std::replace_if(
        begin, end, [](std::byte stored) { return stored != std::byte{0}; }, std::byte{1});
  } else if (header.big_endian) {
    for (std::byte* element = begin; element != end; element += width) {
      std::reverse(element, element + width);
    }
  }
}

}  // namespace

Tensor decode_npy(ReadBytes read, std::int64_t size) {
  const Header header = read_header(read, size);
  const engine::Layout layout = layout_for(header);
  if (size != layout.bytes()) {
    fail<FormatError>("the array is {}: {} takes {} bytes, and {} are there",
                      size < layout.bytes() ? "truncated" : "followed by other data",
                      to_string(layout), layout.bytes(), size);
  }
  return engine::make_tensor(layout, [&](std::byte* data) {
    read(data, size);
    to_native(header, data, data + size);
  });
}

std::string encode_npy(const Tensor& tensor) {
  constexpr std::int64_t alignment = 64;
  constexpr std::int64_t preamble = magic.size() + 4;  // The version and the length follow it.
  const engine::Layout& layout = engine::layout_of(tensor);
  const std::string_view code = dtype_codes[static_cast<int>(layout.dtype)];
  if (code.empty()) {
    fail<FormatError>("NumPy has no {}; convert it to float32, or use safetensors", layout.dtype);
  }
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                   size_of(layout.dtype) == 1 ? '|' : '<', code, layout.dims);
  header.resize(round_up(preamble + std::ssize(header) + 1, alignment) - preamble, ' ');
  header.back() = '\n';

  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  bytes += header;
  const std::size_t start = bytes.size();
  bytes.resize(start + layout.bytes());
  tensor.copy_to(bytes.data() + start, layout.dtype);
  return bytes;
}

}  // namespace glueball::io
