#include "bindings/define.h"

#include "glueball/base/fail.h"

namespace glueball::python {

int choice(std::string_view who, std::string_view given,
           std::initializer_list<std::string_view> names) {
  const auto* found = std::find(names.begin(), names.end(), given);
  if (found == names.end()) {
    std::string listed;
    for (const std::string_view name : names) {
      listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", name);
    }
    fail("{} must be one of {}, but is '{}'", who, listed, given);
  }
  return static_cast<int>(found - names.begin());
}

nb::object reduce_to_state(nb::handle self) {
  return nb::make_tuple(nb::module_::import_("copyreg").attr("__newobj__"),
                        nb::make_tuple(self.type()), self.attr("__getstate__")());
}

nb::object result_class(const char* name) {
  return nb::module_::import_("glueball._results").attr(name);
}

}  // namespace glueball::python
