#include "glueball/base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace glueball {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string comma_list(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) {
    text += (&part == parts.data() ? "" : ", ") + part;
  }
  return text;
}

std::string with_commas(std::uint64_t number) {
  return number < 1000 ? std::to_string(number)
                       : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string count_text(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string window_text(const Dims& sizes) {
  std::string text;
  for (const std::int64_t size : sizes) {
    text += fmt::format("{}{}", text.empty() ? "" : "x", size);
  }
  return text;
}

}  // namespace glueball
