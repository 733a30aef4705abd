#pragma once

#include "bindings/casters.h"

namespace glueball::python {

/// The size inside `object`, or null if that is not a `Size`, as the ints outside a trace are not.
const Size* size_in(nb::handle object) noexcept;

/// Adds the class `Size`.
void bind_size(nb::module_& module);

}  // namespace glueball::python
