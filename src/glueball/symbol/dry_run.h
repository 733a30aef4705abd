#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

// Operators know their outputs' shapes before they compute. So shapes are inferred by calling them
// with the arithmetic left out, and no second set of rules can disagree with the first.

namespace glueball::symbol {

/// A tensor with a dtype and a shape but no values, for use in `dry_run`.
Tensor phantom(DType dtype, const Dims& dims);

/// Whether `tensor` is no phantom.
bool has_values(const Tensor& tensor);

/// Calls `function` with no tape, no trace and no effect on the default generator. Whatever follows
/// from a phantom is one too, as is any large result. It returns false if `function` could not go
/// on without the values of one.
bool dry_run(FunctionRef<void()> function);

}  // namespace glueball::symbol
