#pragma once

#include <nanobind/nanobind.h>

// The parts of the extension module. Each is defined in the file of its name.
namespace glueball::python {

namespace nb = nanobind;

void bind_errors();
void bind_tensor(nb::module_& module);
void bind_command(nb::module_& module);
void bind_context(nb::module_& module);
void bind_control_flow(nb::module_& module);
void bind_autograd(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_detection(nb::module_& module);
void bind_dtypes(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_hybrid(nb::module_& module);
void bind_machine(nb::module_& module);
void bind_model(nb::module_& module);
void bind_movement(nb::module_& module);
void bind_products(nb::module_& module);
void bind_profiler(nb::module_& module);
void bind_random(nb::module_& module);
void bind_reduction(nb::module_& module);
void bind_sequence(nb::module_& module);
void bind_shape(nb::module_& module);
void bind_sorting(nb::module_& module);
void bind_spatial(nb::module_& module);

}  // namespace glueball::python
