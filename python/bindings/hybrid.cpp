#include <fmt/core.h>
#include <nanobind/stl/string.h>

#include "bindings/context.h"
#include "bindings/define.h"
#include "bindings/text.h"

namespace glueball::python {
namespace {

nb::object call_in_region(nb::handle function, const nb::tuple& args, const nb::dict& kwargs) {
  const RegionUnderGil region;
  return call(function, args, kwargs);
}

// The innermost line that is running outside this package and NumPy. It runs no Python code, in
// which Ctrl-C could raise while a region is ending.
std::string users_line() {
  const AcquireGil gil;
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    const nb::str name(frame.attr("f_globals").attr("get")("__name__", ""));
    const std::string module = text_of(name);
    const std::string package = module.substr(0, module.find('.'));
    if (package != "glueball" && package != "numpy") {
      const std::string file = text_of(frame.attr("f_code").attr("co_filename"));
      return fmt::format("{}:{}", file, nb::cast<int>(frame.attr("f_lineno")));
    }
  }
  return {};
}

std::string explain_call(nb::handle function, const nb::tuple& args, const nb::dict& kwargs) {
  // A result that nothing holds when the region ends is dead code.
  nb::object result;
  const ReleaseGil released;
  return explain(
      [&] {
        const AcquireGil gil;
        result = call(function, args, kwargs);
      },
      [] { return users_line(); });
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
  inner.def("explain_call", explain_call, "function"_a, "args"_a, "kwargs"_a,
            nb::sig("def explain_call(function: object, args: object, kwargs: object) -> str"),
            "The same, returning a description of the plans.");
}

}  // namespace glueball::python
