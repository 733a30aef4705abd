#include <nanobind/stl/string.h>

#include "bindings/context.h"
#include "bindings/define.h"

namespace glueball::python {
namespace {

nb::object call_in_region(nb::handle function, const nb::tuple& args, const nb::dict& kwargs) {
  const RegionUnderGil region;
  return function(*args, **kwargs);
}

std::string explain_call(nb::handle function, const nb::tuple& args, const nb::dict& kwargs,
                         nb::handle locate) {
  // A result that nothing holds when the region ends is dead code.
  nb::object result;
  const ReleaseGil released;
  return explain(
      [&] {
        const nb::gil_scoped_acquire gil;
        result = function(*args, **kwargs);
      },
      [&] {
        const nb::gil_scoped_acquire gil;
        return nb::cast<std::string>(locate());
      });
}

nb::object plan_statistics() {
  const hybrid::Statistics counts = hybrid::statistics();
  return result_class("Statistics")(counts.runs, counts.plans_made, counts.plans_cached);
}

}  // namespace

void bind_hybrid(nb::module_& module) {
  nb::module_ inner = module.def_submodule("hybrid", "Regions of deferred arithmetic.");
  inner.def(
      "region", [] { return Context{[] { return std::make_shared<RegionUnderGil>(); }}; },
      "Within it, arithmetic waits. It runs, fused, at the end or when a value is read.");
  inner.def(
      "force_eager", [] { return Context{[] { return std::make_shared<hybrid::ForceEager>(); }}; },
      "Within it, this thread runs every operator at once, even in hybridized code.");
  inner.def("statistics", plan_statistics,
            nb::sig("def statistics() -> glueball._results.Statistics"),
            "What this thread's regions have done. Compare two readings.");
  inner.def("call_in_region", call_in_region, "function"_a, "args"_a, "kwargs"_a,
            nb::sig("def call_in_region(function: object, args: object, kwargs: object) "
                    "-> typing.Any"),
            "Calls `function(*args, **kwargs)` in a region.");
  inner.def("explain_call", explain_call, "function"_a, "args"_a, "kwargs"_a, "locate"_a,
            nb::sig("def explain_call(function: object, args: object, kwargs: object, "
                    "locate: collections.abc.Callable[[], str]) -> str"),
            "The same, returning a description of the plans. `locate` names a cut's place.");
}

}  // namespace glueball::python
