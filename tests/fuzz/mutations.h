#pragma once

#include <string>

#include "fuzz/harness.h"

// Most changes to random bytes only break a file's syntax. These often change what it says instead.

namespace glueball::fuzz {

/// One of libFuzzer's own changes, or an extreme integer in the place of four or eight bytes.
std::string mutate_bytes(std::string bytes, Random& random);

/// Usually replaces a number with an extreme one, or drops or repeats an item of a list.
std::string mutate_text(std::string text, Random& random);

/// Usually changes, drops or repeats one field of a protocol buffer, at any depth.
std::string mutate_message(std::string message, Random& random);

/// Changes a file in which a little-endian length of `width` bytes at `offset` precedes a header
/// of text, and keeps that length right.
std::string mutate_with_header(std::string file, std::size_t offset, std::size_t width,
                               Random& random);

}  // namespace glueball::fuzz
