#pragma once

#include "bindings/module.h"

// The readers and the transforms of `glueball.data`. Each is defined in the file of its name.
namespace glueball::python {

void bind_image_datasets(nb::module_& module);
void bind_records(nb::module_& module);
void bind_transforms(nb::module_& module);

}  // namespace glueball::python
