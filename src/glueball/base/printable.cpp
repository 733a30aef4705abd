#include "glueball/base/printable.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace glueball {
namespace {

/// A character and its bytes, or one byte that starts none.
struct Character {
  std::string_view bytes;
  std::optional<std::uint32_t> code;
};

Character first_character(std::string_view text) {
  constexpr std::array<std::uint32_t, 5> least_code = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const std::size_t length = std::countl_one(lead);
  if (length == 0) {
    return {text.substr(0, 1), lead};
  }
  const Character stray = {text.substr(0, 1)};
  if (length == 1 || length > 4 || length > text.size()) {
    return stray;
  }
  std::uint32_t code = lead & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) {
      return stray;
    }
    code = code << 6 | (byte & 0x3f);
  }
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least_code[length] || code > 0x10ffff || is_surrogate
             ? stray
             : Character{text.substr(0, length), code};
}

/// The C0 and C1 controls, the line separators, and what overrides the direction of text.
bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

template <class Spelling>
std::string respelled(std::string_view text, Spelling spell) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    result += spell(character);
    text.remove_prefix(character.bytes.size());
  }
  return result;
}

std::string escaped(const Character& character) {
  if (!character.code) {
    return fmt::format("\\x{:02x}", static_cast<std::uint8_t>(character.bytes[0]));
  }
  return is_control(*character.code) ? fmt::format("\\u{:04x}", *character.code)
                                     : std::string(character.bytes);
}

}  // namespace

std::string printable(std::string_view text) { return respelled(text, escaped); }

std::string printable_lines(std::string_view text) {
  return respelled(text, [](const Character& character) {
    return character.bytes == "\n" ? "\n" : escaped(character);
  });
}

std::string as_utf8(std::string_view text) {
  return respelled(text, [](const Character& character) {
    return character.code ? character.bytes : "\xef\xbf\xbd";
  });
}

}  // namespace glueball
