#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace glueball {

/// The number that all of `text` spells in any locale, if it spells one and `T` can hold it.
template <class T>
std::optional<T> number_from(std::string_view text) {
  T number = 0;
  const char* const end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && rest == end ? std::optional(number) : std::nullopt;
}

}  // namespace glueball
