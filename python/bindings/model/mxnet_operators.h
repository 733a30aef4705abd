#pragma once

#include "bindings/module.h"

namespace glueball::python {

/// Binds MXNet's operators for use outside any graph, which is how `glueball.mxnet` computes.
void bind_mxnet_operators(nb::module_& module);

}  // namespace glueball::python
