#include "bindings/module.h"

NB_MODULE(_core, module) {
  using namespace glueball::python;

  // The collector cannot see through the tape, so a program that ends with a custom function on it
  // leaves a cycle behind. That is worth a report only in development mode.
  nb::set_leak_warnings(nb::cast<bool>(nb::module_::import_("sys").attr("flags").attr("dev_mode")));

  module.doc() = "The compiled part of Glueball. Use it through the names in `glueball`.";
  bind_errors();
  bind_tensor(module);
}
