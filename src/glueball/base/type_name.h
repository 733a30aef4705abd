#pragma once

#include <string>
#include <typeinfo>

namespace glueball {

/// The name of the class `type` as its source spells it, without its namespace.
std::string class_name(const std::type_info& type);

}  // namespace glueball
