#pragma once

#include "bindings/model/params.h"

namespace glueball::python {

/// Binds `save`, `load` and `copy_from`, with what they take and return.
void bind_store_files(nb::module_& module, nb::class_<ParameterStore>& type);

}  // namespace glueball::python
