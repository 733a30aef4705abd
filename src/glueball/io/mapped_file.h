#pragma once

#include <string>
#include <string_view>

namespace glueball::io {

/// The contents of a regular file that is not empty, mapped into memory for reading.
class MappedFile {
 public:
  /// A file that cannot be mapped raises `FileError`.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  /// They last as long as this object.
  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace glueball::io
