#pragma once

#include <nanobind/nanobind.h>

namespace glueball::python {

/// Makes the arguments of each class of `module` readable and fixed, where it keeps a recipe, and
/// makes an unknown keyword a short error. Call it once the module has all its classes.
void guard_settings(const nanobind::module_& module);

}  // namespace glueball::python
