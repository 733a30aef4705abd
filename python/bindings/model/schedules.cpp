#include "bindings/model/classes.h"
#include "bindings/model/parts.h"
#include "glueball/train/schedule.h"

namespace glueball::python {
namespace {

/// Binds the schedule that the lambda `make` returns. `extra` must name each of its arguments.
template <class Make, class... Extra>
void def_schedule(nb::module_& module, const char* name, const char* doc, Make make,
                  const Extra&... extra) {
  using Schedule = typename decltype(std::function(make))::result_type;
  nb::class_<Schedule> type(module, name, doc, nb::dynamic_attr());
  def_constructor(type, +make, nullptr, extra...);
  type.def("__call__", &Schedule::operator(), "step"_a, "The rate at `step`, counted from 0.");
  def_pickling(type);
  def_repr(type);
}

}  // namespace

void bind_schedules(nb::module_& module) {
  def_schedule(
      module, "Cosine",
      "A schedule that rises to `peak` over `warmup_steps`, and then falls along half a cosine.\n\n"
      "It reaches `floor` at the step `steps`, which counts the warm-up, and stays there.",
      [](double peak, std::int64_t steps, std::int64_t warmup_steps, double floor) {
        return optim::Cosine(
            {.peak = peak, .steps = steps, .warmup_steps = warmup_steps, .floor = floor});
      },
      "peak"_a, "steps"_a, nb::kw_only(), "warmup_steps"_a = 0, "floor"_a = 0.0);
}

}  // namespace glueball::python
