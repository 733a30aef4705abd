#pragma once

#include <cstdint>
#include <sstream>
#include <string>

namespace glueball {

/// What the first bytes of a file say that it is.
enum class FileKind : std::uint8_t { safetensors, json, mxnet_arrays, zip, npy, onnx, unknown };

/// The rest of a stream, with its size and its kind known before any of it is used.
class OpenFile {
 public:
  /// Errors call it `name`. An empty file raises `FormatError`, as does what often stands in for
  /// one: a Git LFS pointer, a macOS sidecar, a web page.
  OpenFile(std::istream& stream, std::string name);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  const std::string& name() const { return name_; }
  FileKind kind() const { return kind_; }
  /// The stream, for a reader that does its own counting.
  std::istream& stream() const { return *stream_; }

  /// How many bytes `read` has left.
  std::int64_t remaining() const { return remaining_; }
  /// Raises `FormatError` unless `count` bytes are left.
  void expect(std::int64_t count) const;
  /// Puts the next `count` bytes at `destination`.
  void read(void* destination, std::int64_t count);
  /// The next `count` bytes.
  std::string read(std::int64_t count);

 private:
  std::string name_;
  /// All that came from a stream that cannot seek.
  std::stringstream copy_;
  std::istream* stream_;
  std::int64_t remaining_ = 0;
  FileKind kind_ = FileKind::unknown;
};

}  // namespace glueball
