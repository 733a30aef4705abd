#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace glueball {

/// The number that all of `text` spells in any locale, if it spells one and `T` can hold it.
template <class T>
std::optional<T> number_from(std::string_view text) {
  T number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = error == std::errc() && rest == text.data() + text.size();
  return is_whole ? std::optional(number) : std::nullopt;
}

}  // namespace glueball
