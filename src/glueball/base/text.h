#pragma once

// Small steps in reading and writing text, none of which depends on the locale.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/base/dims.h"

namespace glueball {

/// `text` without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

/// `parts` as "a, b, c".
std::string comma_list(const std::vector<std::string>& parts);

/// `number` as "1,234,567".
std::string with_commas(std::uint64_t number);

/// `count` before `noun`, with an "s" unless it is 1.
std::string count_text(std::size_t count, std::string_view noun);

/// The sizes of a window, as "3x3".
std::string window_text(const Dims& sizes);

}  // namespace glueball
