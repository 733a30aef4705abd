#include "glueball/io/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "glueball/base/fail.h"

namespace glueball::io {

MappedFile::MappedFile(const std::string& path) : start_(MAP_FAILED) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  std::error_code error(errno, std::generic_category());
  if (file >= 0) {
    size_ = static_cast<std::size_t>(::lseek(file, 0, SEEK_END));
    start_ = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    error.assign(errno, std::generic_category());
    ::close(file);
  }
  if (start_ == MAP_FAILED) {
    throw FileError(fmt::format("{}: cannot read: {}", path, error.message()), error);
  }
}

MappedFile::~MappedFile() { ::munmap(start_, size_); }

}  // namespace glueball::io
