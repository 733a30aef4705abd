#pragma once

#include <vector>

#include "bindings/gil.h"
#include "glueball/base/function_ref.h"

// The parts of the class `Tensor`.
namespace glueball::python {

using TensorClass = nb::class_<TensorObject>;

/// Type slots, which the interpreter calls without a look-up or a parse of the arguments.
using Slots = std::vector<PyType_Slot>;

/// Appends the slots of the operator signs.
void add_operator_slots(Slots& slots);
/// Appends the slots of `len`, `x[i]` and `x[i] = v`.
void add_indexing_slots(Slots& slots);
/// Adds the ways out to Python's numbers, NumPy, DLPack and pickle, and the ways back.
void bind_exchange(nb::module_& module, TensorClass& type);

/// Lets `change` rebind the handle inside the `Tensor` `self`. It can write in place only through
/// that very handle, and so under the GIL. Where a copy adds little to `work`, it gets one instead.
void update(nb::handle self, const Work& work, FunctionRef<void(Tensor&)> change);

}  // namespace glueball::python
