#pragma once

#include <cerrno>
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

}  // namespace glueball::io
