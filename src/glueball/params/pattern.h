#pragma once

#include <string_view>

namespace glueball {

/// Whether `pattern` matches `name`, or a place above it. See `ParameterStore::select`.
bool selects(std::string_view pattern, std::string_view name);

}  // namespace glueball
