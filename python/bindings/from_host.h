#pragma once

#include "bindings/casters.h"

// Copies of Python's numbers, lists and arrays. None of this imports NumPy.
namespace glueball::python {

/// Whether `object` is an instance of the class that NumPy calls `name`.
bool is_numpy(nb::handle object, const char* name);

/// The weak scalar for a number of Python's or NumPy's. It is undefined for anything else.
Tensor weak_scalar_from(nb::handle source);

/// `asarray(source, dtype)` for a tensor, a number, nested lists or a buffer. It is undefined for
/// anything else.
Tensor from_host(nb::handle source, std::optional<DType> dtype = {});

/// A copy of the elements of `view`, which may have any strides and alignment.
Tensor from_buffer(const Py_buffer& view, DType dtype, bool swap_bytes = false);

}  // namespace glueball::python
