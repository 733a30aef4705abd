#include <nanobind/stl/vector.h>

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
      module, "Step",
      "A schedule that falls from `peak` by `factor` every `interval` steps, down to `floor`.\n\n"
      "The first `warmup_steps` take a share of that rate, which rises in a line.",
      [](double peak, std::int64_t interval, double factor, std::int64_t warmup_steps,
         double floor) {
        return optim::Step({.peak = peak,
                            .interval = interval,
                            .factor = factor,
                            .warmup_steps = warmup_steps,
                            .floor = floor});
      },
      "peak"_a, "interval"_a, nb::kw_only(), "factor"_a = optim::StepOptions().factor,
      "warmup_steps"_a = 0, "floor"_a = 0.0);
  def_schedule(
      module, "MultiStep",
      "A schedule that falls from `peak` by `factor` at each of the steps `milestones`.\n\n"
      "The first `warmup_steps` take a share of that rate, which rises in a line.",
      [](double peak, const std::vector<std::int64_t>& milestones, double factor,
         std::int64_t warmup_steps) {
        return optim::MultiStep({.peak = peak,
                                 .milestones = milestones,
                                 .factor = factor,
                                 .warmup_steps = warmup_steps});
      },
      "peak"_a, "milestones"_a, nb::kw_only(), "factor"_a = optim::MultiStepOptions().factor,
      "warmup_steps"_a = 0);
  def_schedule(
      module, "Polynomial",
      "A schedule that rises to `peak` over `warmup_steps`, and then falls as a `power`.\n\n"
      "It reaches `floor` at the step `steps`, which counts the warm-up, and stays there.",
      [](double peak, std::int64_t steps, double power, std::int64_t warmup_steps, double floor) {
        return optim::Polynomial({.peak = peak,
                                  .steps = steps,
                                  .power = power,
                                  .warmup_steps = warmup_steps,
                                  .floor = floor});
      },
      "peak"_a, "steps"_a, nb::kw_only(), "power"_a = optim::PolynomialOptions().power,
      "warmup_steps"_a = 0, "floor"_a = 0.0);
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
