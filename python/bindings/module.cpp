#include "bindings/module.h"

#include <nanobind/stl/string_view.h>

#include "bindings/size.h"
#include "glueball/base/version.h"

namespace {

// Each submodule has a Python module of the same name in front of it, which `import *` would hide.
nanobind::list names_without_submodules(const nanobind::module_& module) {
  nanobind::list names;
  for (const auto [name, value] : nanobind::dict(module.attr("__dict__"))) {
    if (nanobind::str(name).c_str()[0] != '_' && !PyModule_Check(value.ptr())) {
      names.append(name);
    }
  }
  return names;
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace glueball::python;

  // The collector cannot see through the tape, so a program that ends with a custom function on it
  // leaves a cycle behind. That is worth a report only in development mode.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));

  module.doc() = "The compiled part of Glueball. Use it through the names in `glueball`.";
  module.def("_version", glueball::version);
  bind_errors();
  bind_size(module);
  bind_tensor(module);
  bind_context(module);
  bind_control_flow(module);
  bind_autograd(module);
  bind_command(module);
  bind_creation(module);
  bind_detection(module);
  bind_dtypes(module);
  bind_elementwise(module);
  bind_hybrid(module);
  bind_machine(module);
  bind_model(module);
  bind_movement(module);
  bind_products(module);
  bind_profiler(module);
  bind_random(module);
  bind_reduction(module);
  bind_sequence(module);
  bind_shape(module);
  bind_sorting(module);
  bind_spatial(module);
  module.attr("__all__") = names_without_submodules(module);
}
