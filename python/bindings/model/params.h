#pragma once

#include "bindings/model/classes.h"
#include "glueball/params/store.h"

// How parameters and initialisers cross to and from Python.
//
// A Python initialiser takes the GIL under its parameter's lock. So whatever may complete a shape
// (creating, tying, casting, loading, calling a layer) must be called without the GIL.
namespace glueball::python {

/// From a `Parameter`.
bool load_parameter(nb::handle source, Parameter& parameter);
/// The one object that stands for the slot while it lives, or `None` for an undefined parameter.
nb::object store_parameter(const Parameter& parameter);

/// From any callable, or `None`.
bool load_initializer(nb::handle source, Initializer& initializer);
/// The callable that was loaded, or one of `glueball.init` that does the same, or `None`.
nb::object store_initializer(const Initializer& initializer);

/// From "write", "add" or "null".
GradReq to_request(const std::string& word);

/// `ParameterOptions` from the keywords of `def_with_parameter_options`.
ParameterOptions parameter_options(const Initializer& init, DType dtype, const std::string& kind,
                                   const std::string& grad_req, bool full_precision);

/// Binds `function`, whose arguments are `leading` and then those of `parameter_options`.
template <class Class, class Function, class... Leading>
void def_with_parameter_options(Class& type, const char* name, Function function, const char* doc,
                                const Leading&... leading) {
  type.def(name, function, leading..., nb::kw_only(), "init"_a = nb::none(), "dtype"_a = "float32",
           "kind"_a = "weight", "grad_req"_a = "write", "full_precision"_a = false, doc,
           nb::call_guard<ReleaseGil>());
}

template <>
inline constexpr bool is_setting<Initializer> = false;
template <>
inline constexpr bool is_setting<std::optional<Path>> = false;

}  // namespace glueball::python

namespace nanobind::detail {

template <>
struct type_caster<glueball::Parameter>
    : glueball::python::TwoWayCaster<glueball::Parameter, glueball::python::load_parameter,
                                     glueball::python::store_parameter> {
  static constexpr auto Name = const_name("glueball._core.Parameter");
};

template <>
struct type_caster<glueball::Initializer>
    : glueball::python::TwoWayCaster<glueball::Initializer, glueball::python::load_initializer,
                                     glueball::python::store_initializer> {
  static constexpr auto Name = const_name("glueball.typing.Initializer");
};

}  // namespace nanobind::detail
