#pragma once

#include <string_view>

namespace glueball {

/// The end of an error about an argument that should have been a tensor.
inline constexpr std::string_view how_to_get_a_tensor =
    "convert a list with asarray, and give a parameter's data";

}  // namespace glueball
