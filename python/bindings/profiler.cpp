#include "glueball/engine/profiler.h"

#include <nanobind/stl/string.h>

#include "bindings/define.h"
#include "glueball/io/chrome_trace.h"

namespace glueball::python {
namespace {

nb::list rows_of(const Profiler& profiler) {
  nb::list rows;
  for (const ProfileRow& row : profiler.rows()) {
    const std::chrono::duration<double> total = row.total;
    rows.append(result_class("ProfileRow")(row.name, row.calls, total.count()));
  }
  return rows;
}

void write(const Profiler& profiler, const FilePath& path) {
  save_chrome_trace(profiler, path.text);
}

}  // namespace

void bind_profiler(nb::module_& module) {
  nb::class_<Profiler>(module, "Profiler",
                       "Times the arithmetic of all threads, from when it is made until `stop` or\n"
                       "the end of its `with` block. Deferred arithmetic counts when it runs.")
      .def(
          "__init__",
          [](Profiler* self, std::size_t limit) { new (self) Profiler({.max_events = limit}); },
          nb::kw_only(), "max_events"_a = ProfilerOptions().max_events)
      .def(
          "__enter__",
          [](Profiler& self) -> Profiler& {
            self.start();
            return self;
          },
          nb::rv_policy::none)
      .def("__exit__", [](Profiler& self, const nb::args& /*exception*/) { self.stop(); })
      .def("start", &Profiler::start, "Goes on after `stop`, adding to what it has.")
      .def("stop", &Profiler::stop, "Pauses.")
      .def("rows", rows_of, nb::sig("def rows(self) -> list[glueball._results.ProfileRow]"),
           "A row for each operator or fused step, with the greatest total first.")
      .def("table", &Profiler::table, "The rows for people: calls, total, mean and share.")
      .def("__str__", &Profiler::table)
      .def_prop_ro("dropped_events", &Profiler::dropped_events,
                   "How many events past `max_events` the trace lacks. The rows count them.")
      .def("save_chrome_trace", write, "path"_a, without_gil,
           "Writes the events in Chrome's trace format, which Perfetto also shows.");
}

}  // namespace glueball::python
