#pragma once

#include <cerrno>
#include <ios>
#include <string>
#include <string_view>

#include "glueball/base/fail.h"

namespace glueball::io {

/// Raises `FileError`: "PATH: cannot ACTION: the system's words for `number`".
[[noreturn]] inline void fail_on(const std::string& path, std::string_view action,
                                 int number = errno) {
  const std::error_code code(number, std::generic_category());
  throw FileError(fmt::format("{}: cannot {}: {}", path, action, code.message()), code);
}

/// Raises `FileError` if `stream`, which errors call `name`, has failed in `action`.
inline void check_stream(const std::ios& stream, const std::string& name, std::string_view action) {
  if (!stream) {
    throw FileError(fmt::format("{}: cannot {}: the stream failed", name, action),
                    std::make_error_code(std::errc::io_error));
  }
}

}  // namespace glueball::io
