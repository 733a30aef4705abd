#include "cli/terminal.h"

#include <bit>
#include <cerrno>
#include <cstdio>
#include <optional>

#include "glueball/base/fail.h"
#include "glueball/io/json.h"

namespace glueball::cli {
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

/// Controls are spelled as in JSON, so a JSON text keeps its meaning.
std::string printable(std::string_view text) {
  return respelled(text, [](const Character& character) {
    if (!character.code) {
      return fmt::format("\\x{:02x}", static_cast<std::uint8_t>(character.bytes[0]));
    }
    return is_control(*character.code) ? fmt::format("\\u{:04x}", *character.code)
                                       : std::string(character.bytes);
  });
}

std::size_t width_of(std::string_view cell) {
  const std::string text = printable(cell);
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void print(std::string_view line) { std::puts(printable(line).c_str()); }

void print_lines(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    print(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
}

void print_table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (widths[column] > 0) {
        line += "  " + row[column] + std::string(widths[column] - width_of(row[column]), ' ');
      }
    }
    print(line.erase(line.find_last_not_of(' ') + 1));
  }
}

void print_json(const io::Json& value) { print(value.dump()); }

void finish_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail<Error>("cannot write the results: {}", std::generic_category().message(errno));
  }
}

void report(std::string_view kind, std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("glueball: {}: {}\n", kind, printable(message)).c_str(), stderr);
}

std::string as_utf8(std::string_view text) {
  return respelled(text, [](const Character& character) {
    return character.code ? character.bytes : "\xef\xbf\xbd";
  });
}

}  // namespace glueball::cli
