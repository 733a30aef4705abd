#pragma once

#include <string_view>

namespace glueball {

/// The release of the library that the program runs with, such as "0.1.0".
std::string_view version();

}  // namespace glueball
