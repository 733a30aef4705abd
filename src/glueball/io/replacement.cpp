#include "glueball/io/replacement.h"

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>

#include "glueball/io/file_error.h"

namespace glueball::io {
namespace {

/// `path` without symbolic links, or as it is if there is no such file yet.
std::string resolve(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), &std::free);
  return real ? real.get() : path;
}

}  // namespace

Replacement::Replacement(const std::string& path) : path_(path), target_(resolve(path)) {
  struct stat status = {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    fail_on(path, "replace what is not a regular file", S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
  }
  static std::atomic<std::uint64_t> serial = 0;
  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  do {
    temporary_ = fmt::format("{}.glueball-{}-{}.tmp", folder, getpid(), serial++);
    file_ = std::fopen(temporary_.c_str(), "wbxe");
  } while (file_ == nullptr && errno == EEXIST);
  check(file_ != nullptr);
  if (exists && fchmod(fileno(file_), status.st_mode & ACCESSPERMS) != 0) {
    const int number = errno;
    std::fclose(file_);
    unlink(temporary_.c_str());
    fail_on(path, "write", number);
  }
}

Replacement::~Replacement() {
  std::fclose(file_);
  if (!committed_) {
    unlink(temporary_.c_str());
  }
}

void Replacement::finish() {
  check(std::fflush(file_) == 0 && std::ferror(file_) == 0 && fsync(fileno(file_)) == 0);
}

void Replacement::commit() {
  // Unsynced, a crash could leave the new name on contents that never reached the disk.
  finish();
  check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
  committed_ = true;
}

std::streamsize Replacement::xsputn(const char* data, std::streamsize count) {
  check(std::fwrite(data, 1, count, file_) == static_cast<std::size_t>(count));
  return count;
}

Replacement::int_type Replacement::overflow(int_type character) {
  check(character == traits_type::eof() || std::fputc(character, file_) != EOF);
  return traits_type::not_eof(character);
}

int Replacement::sync() {
  finish();
  return 0;
}

void Replacement::check(bool succeeded) const {
  if (!succeeded) {
    fail_on(path_, "write");
  }
}

}  // namespace glueball::io
