#pragma once

#include <nanobind/nanobind.h>

// The parts of the extension module. Each is defined in the file of its name.
namespace glueball::python {

namespace nb = nanobind;

void bind_errors();
void bind_tensor(nb::module_& module);

}  // namespace glueball::python
