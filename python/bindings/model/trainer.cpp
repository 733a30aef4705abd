#include "glueball/train/trainer.h"

#include <nanobind/stl/map.h>

#include "bindings/model/optimizer.h"
#include "bindings/model/params.h"
#include "bindings/model/parts.h"
#include "bindings/model/trainer.h"
#include "glueball/base/fail.h"
#include "glueball/ops/random.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(Applies an optimizer to the weights of a store.

Those that are added to the store later are trained too.

    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=1e-3))
    loss.backward()
    trainer.step(batch_size=len(x))

Args:
    params: What it trains.
    optimizer: One of `glueball.optim`, or an object of a subclass of `Optimizer`.
    clip_norm: Scales the mean gradients so that their L2 norm together is at most this.
    clip_value: Then limits each element to this magnitude.
    master_weights: Keeps a float32 copy of each 16-bit weight, in which small steps add up.
    group: The processes that train together. All must then build the trainer, step, save and load.
        Building it gives each the parameters of rank 0, and random draws of its own.)";

constexpr auto checkpoint_documentation =
    R"(Writes the parameters, the optimizer's state, the count of steps and the random state.

In a group, every rank calls it and has its state kept, and only rank 0 writes.

Args:
    path: A safetensors file, which is replaced atomically. It serves as saved parameters too.
    model: The whole model's parameters, if the trainer has only a part of them.
    generators: The program's own generators, by name.
    resumables: Other things whose place is kept, such as a data loader, by name.)";

const ParameterStore& store_in(nb::handle params) {
  if (!nb::isinstance<ParameterStore>(params)) {
    fail<TypeError>("Trainer: it takes a ParameterStore, not {}; pass {}", class_name(params),
                    nb::isinstance<Path>(params) ? "path.store()" : "net.collect_params()");
  }
  return nb::cast<const ParameterStore&>(params);
}

Trainer make_trainer(nb::handle params, nb::handle optimizer, const TrainerOptions& options) {
  const ParameterStore store = store_in(params);
  const std::shared_ptr<optim::Optimizer> rule(&optimizer_in(optimizer), [](auto*) {});
  const ReleaseGil released(options.group.size() > 1);
  return {store, rule, options};
}

/// A trainer with the object that its optimizer lives inside.
struct TrainerObject : Trainer {
  TrainerObject(nb::handle params, nb::handle optimizer, std::optional<double> clip_norm,
                std::optional<double> clip_value, bool master_weights,
                std::optional<distributed::Group> group)
      : Trainer(make_trainer(params, optimizer,
                             {.clip_norm = clip_norm,
                              .clip_value = clip_value,
                              .master_weights = master_weights,
                              .group = group.value_or(distributed::Group())})),
        rule(nb::borrow(optimizer)) {}

  // The GIL guards the trainer's own state. It is released while other ranks are waited for, and
  // for the arithmetic, as the region ends.
  void step_under_gil(Size batch_size) {
    const RegionUnderGil region;
    const double rate = learning_rate();
    update([&] {
      const ReleaseGil released(options().group.size() > 1);
      return collect(batch_size, rate);
    }());
  }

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

void set_learning_rate(TrainerObject& self, nb::handle rate) {
  self.rule.attr("learning_rate") = rate;
}

using Generators = decltype(CheckpointOptions::generators);
using Resumables = decltype(CheckpointOptions::resumables);

// These two work on a copy, so that they can wait for the disk without the GIL.
void save_checkpoint(const TrainerObject& self, const FilePath& path,
                     const std::optional<ParameterStore>& model,
                     const std::optional<Generators>& generators,
                     const std::optional<Resumables>& resumables) {
  const Trainer copy(static_cast<const Trainer&>(self));
  const ReleaseGil released;
  copy.save_checkpoint(path.text, {.model = model,
                                   .generators = generators.value_or(Generators()),
                                   .resumables = resumables.value_or(Resumables())});
}

void load_checkpoint(TrainerObject& self, const FilePath& path,
                     const std::optional<ParameterStore>& model,
                     const std::optional<Generators>& generators,
                     const std::optional<Resumables>& resumables) {
  Trainer& trainer = self;
  Trainer copy = trainer;
  {
    const ReleaseGil released;
    copy.load_checkpoint(path.text, {.model = model,
                                     .generators = generators.value_or(Generators()),
                                     .resumables = resumables.value_or(Resumables())});
  }
  trainer = std::move(copy);
}

void bind_checkpoints(nb::class_<TrainerObject>& type) {
  type.def("save_checkpoint", save_checkpoint, "path"_a, nb::kw_only(), "model"_a = nb::none(),
           "generators"_a = nb::none(), "resumables"_a = nb::none(), checkpoint_documentation);
  type.def("load_checkpoint", load_checkpoint, "path"_a, nb::kw_only(), "model"_a = nb::none(),
           "generators"_a = nb::none(), "resumables"_a = nb::none(),
           "Restores what `save_checkpoint` wrote, or raises and changes nothing.\n\n"
           "It clears the gradients. The optimizer must be of the class that was saved.");
}

void bind_options(nb::class_<TrainerObject>& type) {
  const auto def_option = [&](const char* name, auto option, const char* doc) {
    type.def_prop_ro(
        name, [option](const TrainerObject& self) { return self.options().*option; }, doc);
  };
  def_option("clip_norm", &TrainerOptions::clip_norm, "The limit of the norm, or None.");
  def_option("clip_value", &TrainerOptions::clip_value, "The limit of each element, or None.");
  def_option("master_weights", &TrainerOptions::master_weights,
             "Whether 16-bit weights have float32 copies.");
  def_option("group", &TrainerOptions::group, "The processes that train together.");
  type.def("gradient_norm", &Trainer::gradient_norm,
           "The last step's norm of all gradients, before `clip_norm` applied.");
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

Trainer& trainer_in(nb::handle object) {
  if (!nb::isinstance<TrainerObject>(object)) {
    fail<TypeError>("expected a Trainer(net.collect_params(), optimizer), not {}",
                    class_name(object));
  }
  check_constructed(object);
  return nb::cast<TrainerObject&>(object);
}

void bind_trainer(nb::module_& module, nb::module_& optim) {
  bind_state(optim);
  const std::array<PyType_Slot, 2> slots = {{{Py_tp_traverse, reinterpret_cast<void*>(traverse)}}};
  nb::class_<TrainerObject> type(module, "Trainer", documentation, nb::type_slots(slots.data()));
  type.def(nb::init<nb::handle, nb::handle, std::optional<double>, std::optional<double>, bool,
                    std::optional<distributed::Group>>(),
           "params"_a, "optimizer"_a, nb::kw_only(), "clip_norm"_a = nb::none(),
           "clip_value"_a = nb::none(), "master_weights"_a = true, "group"_a = nb::none(),
           nb::sig("def __init__(self, params: ParameterStore, optimizer: "
                   "glueball._core.optim.Optimizer, *, clip_norm: float | None = None, "
                   "clip_value: float | None = None, master_weights: bool = True, "
                   "group: glueball._core.distributed.Group | None = None) -> None"));
  bind_options(type);
  bind_checkpoints(type);
  type.def(
      "step", &TrainerObject::step_under_gil, "batch_size"_a,
      "Updates each weight that has a gradient, from that gradient divided by `batch_size`.\n\n"
      "It clears the gradients. If the optimizer raises, nothing changes. In a group, gradients "
      "and batch\nsizes are first summed over the ranks, so this rank's may be 0.");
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
