#pragma once

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings/gil.h"
#include "bindings/module.h"

// One line binds an operator. It goes through a function pointer, so that operators of one
// signature share their code.
namespace glueball::python {

using namespace nb::literals;

/// The class `Tensor`, for adding methods to.
inline nb::class_<TensorObject> tensor_class() {
  return nb::borrow<nb::class_<TensorObject>>(nb::type<TensorObject>());
}

/// Binds a function or a lambda that touches no Python object, and so can run without the GIL.
template <class Function, class... Parameters>
void define(nb::module_& module, const char* name, const char* doc, Function function,
            const Parameters&... parameters) {
  module.def(name, releasing_gil(+function), parameters..., doc);
}

/// Binds `function(x, ...)`, and also the method `x.function(...)`. `parameters` follow `x`.
template <class Function, class... Parameters>
void define_with_method(nb::module_& module, const char* name, const char* doc, Function function,
                        const Parameters&... parameters) {
  define(module, name, doc, function, "x"_a, parameters...);
  tensor_class().def(name, releasing_gil(+function), parameters..., doc);
}

/// For a function whose arguments do not show how long it takes.
inline constexpr nb::call_guard<ReleaseGil> without_gil;

/// The position of `given` among `names`. If it is not there, this raises in the name of `who`.
int choice(std::string_view who, std::string_view given,
           std::initializer_list<std::string_view> names);

/// A `__reduce__` over `__getstate__` and `__setstate__`, which the oldest pickle protocols need.
nb::object reduce_to_state(nb::handle self);

/// The class `name` of `glueball._results`, a named tuple.
nb::object result_class(const char* name);

}  // namespace glueball::python
