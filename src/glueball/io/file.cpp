#include "glueball/io/file.h"

#include <sys/stat.h>

#include <fstream>

#include "glueball/io/file_error.h"
#include "glueball/io/replacement.h"

namespace glueball::io {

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
  Replacement replacement(path);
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
