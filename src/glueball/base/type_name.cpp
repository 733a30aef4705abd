#include "glueball/base/type_name.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace glueball {

std::string class_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  const std::string name = demangled ? demangled.get() : type.name();
  return name.substr(name.rfind(':', name.find('<')) + 1);
}

}  // namespace glueball
