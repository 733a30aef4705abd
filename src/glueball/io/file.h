#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "glueball/base/function_ref.h"

namespace glueball::io {

/// Opens `path` and lends it to `read`. A file that cannot be opened raises `FileError`.
void read_file(const std::string& path, FunctionRef<void(std::istream&)> read);

/// Replaces `path` with what `write` writes, in one step. If anything fails, an older file stays
/// whole and nothing is left behind. Symbolic links are followed and permissions are kept.
void write_file(const std::string& path, FunctionRef<void(std::ostream&)> write);

/// Runs `action`, and puts `place` before the message of any `FormatError` that it raises.
void locate_errors(std::string_view place, FunctionRef<void()> action);

}  // namespace glueball::io
