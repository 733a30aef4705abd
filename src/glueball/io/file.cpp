#include "glueball/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>

#include "glueball/base/fail.h"

namespace glueball::io {
namespace {

[[noreturn]] void fail_on(const std::string& path, std::string_view action, int number = errno) {
  const std::error_code code(number, std::generic_category());
  throw FileError(fmt::format("{}: cannot {}: {}", path, action, code.message()), code);
}

/// `path` without symbolic links, or as it is if there is no such file yet.
std::string resolve(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), &std::free);
  return real ? real.get() : path;
}

/// A hidden file beside a target, which either takes the target's place or disappears. It is a
/// stream buffer of its own because `std::ofstream` can neither sync nor say why a write failed.
class Replacement : public std::streambuf {
 public:
  explicit Replacement(const std::string& path) : path_(path), target_(resolve(path)) {
    static std::atomic<std::uint64_t> serial = 0;
    const std::string folder = target_.substr(0, target_.rfind('/') + 1);
    do {
      temporary_ = fmt::format("{}.glueball-{}-{}.tmp", folder, getpid(), serial++);
      file_ = std::fopen(temporary_.c_str(), "wbxe");
    } while (file_ == nullptr && errno == EEXIST);
    check(file_ != nullptr);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() override {
    std::fclose(file_);
    if (!committed_) {
      unlink(temporary_.c_str());
    }
  }

  void set_permissions(mode_t mode) { check(fchmod(fileno(file_), mode) == 0); }

  void commit() {
    // Unsynced, a crash could leave the new name on contents that never reached the disk.
    check(std::fflush(file_) == 0 && std::ferror(file_) == 0 && fsync(fileno(file_)) == 0);
    check(std::rename(temporary_.c_str(), target_.c_str()) == 0);
    committed_ = true;
  }

 private:
  std::streamsize xsputn(const char* data, std::streamsize count) override {
    check(std::fwrite(data, 1, count, file_) == static_cast<std::size_t>(count));
    return count;
  }
  int_type overflow(int_type character) override {
    check(character == traits_type::eof() || std::fputc(character, file_) != EOF);
    return traits_type::not_eof(character);
  }
  void check(bool succeeded) const {
    if (!succeeded) {
      fail_on(path_, "write");
    }
  }

  const std::string& path_;
  std::string target_;
  std::string temporary_;
  std::FILE* file_ = nullptr;
  bool committed_ = false;
};

}  // namespace

void read_file(const std::string& path, FunctionRef<void(std::istream&)> read) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    fail_on(path, "read", EISDIR);
  }
  std::ifstream stream(path, std::ios::binary);
  if (!stream) {
    fail_on(path, "read");
  }
  read(stream);
}

void write_file(const std::string& path, FunctionRef<void(std::ostream&)> write) {
  struct stat status = {};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    fail_on(path, "replace what is not a regular file", S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
  }
  Replacement replacement(path);
  if (exists) {
    replacement.set_permissions(status.st_mode & ACCESSPERMS);
  }
  std::ostream stream(&replacement);
  stream.exceptions(std::ios::badbit);  // Lets the buffer's own error through.
  write(stream);
  replacement.commit();
}

void locate_errors(std::string_view place, FunctionRef<void()> action) {
  try {
    action();
  } catch (const FormatError& error) {
    fail<FormatError>("{}: {}", place, error.what());
  }
}

}  // namespace glueball::io
