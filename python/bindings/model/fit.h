#pragma once

#include "bindings/model/classes.h"
#include "glueball/fit/history.h"

namespace glueball::python {

void bind_history(nb::module_& module);
void bind_fit(nb::module_& module);

/// From a dict of anything that `float` takes.
bool load_figures(nb::handle source, Figures& figures);
/// A dict of floats.
nb::object store_figures(const Figures& figures);

}  // namespace glueball::python

template <>
struct nanobind::detail::type_caster<glueball::Figures>
    : glueball::python::TwoWayCaster<glueball::Figures, glueball::python::load_figures,
                                     glueball::python::store_figures> {
  static constexpr auto Name = const_name("dict[str, float]");
};
