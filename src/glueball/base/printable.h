#pragma once

#include <string>
#include <string_view>

// Names come from files, so nothing in one may steer a terminal or break the text around it.

namespace glueball {

/// `text` with escapes for controls, marks of direction and bytes that are not UTF-8. Controls are
/// spelled as in JSON, so a JSON text keeps its meaning.
std::string printable(std::string_view text);

/// The same, but line feeds stay.
std::string printable_lines(std::string_view text);

/// `text` with U+FFFD for each byte that is not UTF-8.
std::string as_utf8(std::string_view text);

}  // namespace glueball
