#pragma once

#include "ops/cases.h"

namespace glueball::testing {

/// The inputs of `row`, in `dtype` where they state none.
Tensors make_inputs(const Case& row, DType dtype);

}  // namespace glueball::testing
