#include "glueball/train/trainer.h"

#include <nanobind/stl/map.h>

#include "bindings/model/optimizer.h"
#include "bindings/model/params.h"
#include "bindings/model/parts.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(Applies an optimizer to the weights of a store.

Those that are added to the store later are trained too.

    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=1e-3))
    loss.backward()
    trainer.step(batch_size=len(x)))";

/// A trainer with the object that its optimizer lives inside.
struct TrainerObject : Trainer {
  TrainerObject(const ParameterStore& store, nb::handle optimizer)
      : Trainer(store, std::shared_ptr<optim::Optimizer>(&optimizer_in(optimizer), [](auto*) {})),
        rule(nb::borrow(optimizer)) {}

  nb::object rule;
};

// Clearing the optimizer breaks any cycle through it, so the trainer needs no `tp_clear`.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) {
    Py_VISIT(nb::inst_ptr<TrainerObject>(self)->rule.ptr());
  }
  return 0;
}

// The GIL guards the trainer's own state. It is released for the arithmetic, as the region ends.
void step(TrainerObject& self, Size batch_size) {
  const RegionUnderGil region;
  self.step(batch_size);
}

void set_learning_rate(TrainerObject& self, nb::handle rate) {
  self.rule.attr("learning_rate") = rate;
}

void bind_state(nb::module_& module) {
  using optim::State;
  using Named = decltype(State::tensors);
  nb::class_<State>(module, "State", "What an optimizer remembers about one parameter.")
      .def(nb::init<std::int64_t, Named>(), "updates"_a, "tensors"_a)
      .def_ro("updates", &State::updates, "How many updates the parameter has had.")
      .def_ro("tensors", &State::tensors, "Running averages and the like, by name.")
      .def(
          "__reduce__",
          [](const State& self) {
            return nb::make_tuple(nb::type<State>(), nb::make_tuple(self.updates, self.tensors));
          },
          nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
}

}  // namespace

void bind_trainer(nb::module_& module, nb::module_& optim) {
  bind_state(optim);
  const std::array<PyType_Slot, 2> slots = {{{Py_tp_traverse, reinterpret_cast<void*>(traverse)}}};
  nb::class_<TrainerObject> type(module, "Trainer", documentation, nb::type_slots(slots.data()));
  type.def(nb::init<const ParameterStore&, nb::handle>(), "params"_a, "optimizer"_a,
           nb::sig("def __init__(self, params: ParameterStore, optimizer: "
                   "glueball._core.optim.Optimizer) -> None"));
  type.def(
      "step", step, "batch_size"_a,
      "Updates each weight that has a gradient, from that gradient divided by `batch_size`.\n\n"
      "It clears the gradients. If the optimizer raises, nothing changes.");
  type.def_prop_ro(
      "params", [](const TrainerObject& self) { return self.params(); },
      "The parameters that it trains.");
  type.def_prop_ro(
      "optimizer", [](const TrainerObject& self) { return self.rule; },
      nb::sig("def optimizer(self, /) -> glueball._core.optim.Optimizer"), "The optimizer.");
  type.def_prop_rw("learning_rate", &Trainer::learning_rate, set_learning_rate,
                   "The rate of the next step. Assign a number or a schedule to change it.");
  type.def_prop_rw("steps", &Trainer::steps, &Trainer::set_steps,
                   "How many steps were taken, which is the place in the schedule.");
  type.def(
      "state", [](const TrainerObject& self, const std::string& name) { return self.state(name); },
      "name"_a, "A copy of the optimizer's state for the parameter called `name`.");
  type.def(
      "set_state",
      [](TrainerObject& self, const std::string& name, const optim::State& state) {
        self.set_state(name, state);
      },
      "name"_a, "state"_a, "Replaces that state, as resuming does.");
  def_in_python(type, "__reduce__", "glueball._params", "reduce_trainer",
                "def __reduce__(self) -> tuple[typing.Any, ...]");
}

}  // namespace glueball::python
