#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

// Whole files in memory, and the limits on how much of it one may claim.

namespace glueball::io {

/// All that is left in `stream`, which need not seek. Errors call it `name`. Unlike
/// `<< stream.rdbuf()`, it does not take a failed read or a lack of memory for the end.
std::string read_rest(std::istream& stream, const std::string& name);

/// All the bytes of the file at `path`, which may be a pipe.
std::string read_contents(const std::string& path);

/// The same for JSON or a list of names, which must pass `check_text_size`.
std::string read_text(const std::string& path);

/// Raises `FormatError` if a text of so many bytes is too long to be read.
void check_text_size(std::uint64_t bytes);

/// Raises `FormatError` if a compressed file of `packed` bytes claims to hold too many.
void check_unpacked_size(std::uint64_t packed, std::uint64_t unpacked);

/// The length of the file at `path`, or 0 if it has none, like a pipe.
std::uint64_t known_size(const std::string& path);

}  // namespace glueball::io
