#include "glueball/interop/open_file.h"

#include "glueball/base/fail.h"
#include "glueball/io/contents.h"
#include "glueball/io/file_error.h"

namespace glueball {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t head_size = 1024;

/// `head` after any byte-order mark and blanks.
std::string_view text_of(std::string_view head) {
  head.remove_prefix(head.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  return head.substr(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
}

FileKind kind_of(std::string_view head) {
  // A header's length may start with any bytes, so this comes before the formats with a magic.
  if (head.size() > 8 && head.substr(4).starts_with("\0\0\0\0{"sv)) {
    return FileKind::safetensors;
  }
  if (head.starts_with("\x12\x01\0\0"sv)) {
    return FileKind::mxnet_arrays;
  }
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) {
    return FileKind::zip;
  }
  if (head.starts_with("\x93NUMPY")) {
    return FileKind::npy;
  }
  if (text_of(head).starts_with('{')) {
    return FileKind::json;
  }
  // Protobuf writes `ir_version` first: the tag of field 1, and a small number.
  const bool is_onnx = head.size() > 8 && head[0] == 8 && head[1] > 0 && head[1] < 32;
  return is_onnx ? FileKind::onnx : FileKind::unknown;
}

/// What a file that is of no kind is instead, if it is a common mishap.
std::string_view mishap(std::string_view head) {
  if (head.empty()) {
    return "the file is empty";
  }
  if (text_of(head).starts_with("version https://git-lfs")) {
    return "this is a Git LFS pointer; fetch the file itself with `git lfs pull`";
  }
  if (head.starts_with("\0\x05\x16\x07"sv)) {
    return "this is a macOS sidecar, and not an MXNet parameter file or a model; use the file "
           "whose name lacks the leading \"._\"";
  }
  if (text_of(head).starts_with("<!") || text_of(head).starts_with("<html")) {
    return "this is a web page; download the raw file instead";
  }
  if (head.starts_with("\x1F\x8B\x08")) {
    return "this is compressed with gzip; unpack it first";
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return "this is UTF-16 text; save it as UTF-8";
  }
  return {};
}

}  // namespace

OpenFile::OpenFile(std::istream& stream, std::string name)
    : name_(std::move(name)), stream_(&stream) {
  io::check_stream(stream, name_, "read");
  std::streambuf* source = stream.rdbuf();
  std::streampos start = source->pubseekoff(0, std::ios::cur, std::ios::in);
  std::streampos end = source->pubseekoff(0, std::ios::end, std::ios::in);
  if (start < 0 || end < 0) {
    copy_.str(io::read_rest(stream, name_));
    stream_ = &copy_;
    start = 0;
    end = std::ssize(copy_.view());
  }
  remaining_ = end - start;
  stream_->seekg(start);
  const std::string head = read(std::min(remaining_, head_size));
  remaining_ = end - start;
  stream_->seekg(start);

  kind_ = kind_of(head);
  if (kind_ == FileKind::unknown && !mishap(head).empty()) {
    fail<FormatError>("{}: {}", name_, mishap(head));
  }
}

void OpenFile::expect(std::int64_t count) const {
  if (count < 0 || count > remaining_) {
    fail<FormatError>("the file is truncated: it needs {} more bytes, and has {}",
                      static_cast<std::uint64_t>(count), remaining_);
  }
}

void OpenFile::read(void* destination, std::int64_t count) {
  expect(count);
  io::check_stream(stream_->read(static_cast<char*>(destination), count), name_, "read");
  remaining_ -= count;
}

std::string OpenFile::read(std::int64_t count) {
  expect(count);
  std::string bytes(count, ' ');
  read(bytes.data(), count);
  return bytes;
}

}  // namespace glueball
