#include "bindings/model/optimizer.h"

#include "bindings/model/parts.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

constexpr auto documentation = R"(A rule that turns a weight and its gradient into the next weight.

A subclass calls `super().__init__` and defines `apply` in operators. One plan then serves every
step, whatever the learning rate is.

    class SignDescent(gb.optim.Optimizer):
        def apply(self, update):
            return update.weight - update.learning_rate * gb.sign(update.gradient)

Args:
    learning_rate: A number, a schedule such as `Cosine`, or any function of the step, from 0.
    weight_decay: The strength of the pull of weights towards zero.)";

struct PythonSchedule {
  double operator()(std::int64_t step) const {
    const AcquireGil gil;
    // The function may replace itself as the learning rate.
    const nb::object kept = nb::borrow(function.get());
    return static_cast<double>(nb::float_(call(kept, nb::make_tuple(step))));
  }

  SharedObject function;
};

/// The base of the optimizers in Python.
struct AnyOptimizer : optim::Optimizer {
  using Optimizer::Optimizer;

  Tensor apply(optim::Update& /*update*/) const override {
    fail<Error>("Optimizer: it has no rule; define apply(update) in a subclass");
  }
};

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(attributes_of(self));
  if (nb::inst_ready(self)) {
    const optim::LearningRate& rate = nb::inst_ptr<optim::Optimizer>(self)->learning_rate();
    const auto* schedule = rate.target<PythonSchedule>();
    if (schedule != nullptr && schedule->function.use_count() == 1) {
      Py_VISIT(schedule->function.get());
    }
  }
  return 0;
}

void set_learning_rate(nb::handle self, const optim::LearningRate& rate) {
  // Dropping the old function can start the collector, which must find the new one in place.
  const optim::LearningRate old = optimizer_in(self).learning_rate();
  optimizer_in(self).set_learning_rate(rate);
}

int clear(PyObject* self) {
  Py_CLEAR(attributes_of(self));
  if (nb::inst_ready(self)) {
    set_learning_rate(self, 0.0);
  }
  return 0;
}

Tensor apply(nb::handle self, optim::Update& update) {
  const optim::Optimizer& optimizer = optimizer_in(self);
  const auto* subclass = dynamic_cast<const PythonRule*>(&optimizer);
  return subclass != nullptr ? subclass->inherited_apply(update) : optimizer.apply(update);
}

void bind_update(nb::module_& module) {
  using optim::Update;
  nb::class_<Update>(module, "Update",
                     "One parameter's turn in a step. Its tensors are float32 for a 16-bit one.")
      .def(
          "__init__",
          [](Update* self, const Tensor& weight, const Tensor& gradient, double learning_rate,
             double weight_decay, std::int64_t updates) {
            if (updates < 1) {
              fail("Update: updates counts this one, so it is at least 1, but is {}", updates);
            }
            new (self) Update{.weight = weight,
                              .gradient = gradient,
                              .learning_rate = learning_rate,
                              .weight_decay = weight_decay,
                              .state = {.updates = updates}};
          },
          "weight"_a, "gradient"_a, "learning_rate"_a, "weight_decay"_a = 0.0, "updates"_a = 1,
          "An update with no state yet, to apply an optimizer without a `Trainer`.")
      .def_rw("weight", &Update::weight, "The value before the step.")
      .def_rw("gradient", &Update::gradient, "The gradient, divided by the batch size.")
      .def_rw("learning_rate", &Update::learning_rate, "The rate of this step.")
      .def_rw("weight_decay", &Update::weight_decay, "The optimizer's weight decay.")
      .def_prop_ro(
          "updates", [](const Update& self) { return self.state.updates; },
          "How many updates the parameter has had, counting this one.")
      .def("decayed_gradient", &Update::decayed_gradient, "`gradient + weight_decay * weight`.")
      .def(
          "__getitem__", [](Update& self, const std::string& name) { return self[name]; },
          "The state tensor of that name. It starts as zeros like the weight.")
      .def(
          "__setitem__",
          [](Update& self, const std::string& name, const Tensor& value) {
            self.state.tensors[name] = value;
          },
          "Sets the state tensor of that name for the next step.");
}

}  // namespace

bool load_learning_rate(nb::handle source, optim::LearningRate& rate) {
  if (PyCallable_Check(source.ptr()) != 0) {
    rate = PythonSchedule{share(source)};
  } else if (double number = 0; nb::try_cast(source, number)) {
    rate = number;
  } else {
    fail<TypeError>("learning_rate is a number or a function of the step, not {}",
                    class_name(source));
  }
  return true;
}

nb::object store_learning_rate(const optim::LearningRate& rate) {
  const auto* schedule = rate.target<PythonSchedule>();
  return schedule != nullptr ? nb::borrow(schedule->function.get()) : nb::float_(rate(0));
}

nb::handle optimizer_base() { return nb::type<AnyOptimizer>(); }

optim::Optimizer& optimizer_in(nb::handle object) {
  if (!nb::isinstance<AnyOptimizer>(object)) {
    fail<TypeError>("expected an optimizer such as optim.Adam(), not {}", repr_of(object));
  }
  check_constructed(object);
  return *nb::inst_ptr<optim::Optimizer>(object);
}

const PyType_Slot* optimizer_slots() {
  static const std::array<PyType_Slot, 3> slots = {
      {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
       {Py_tp_clear, reinterpret_cast<void*>(clear)}}};
  return slots.data();
}

// Python gets an update of its own, as it may keep that beyond the step.
Tensor PythonRule::python_apply(optim::Update& update) const {
  const AcquireGil gil;
  const nb::object given = nb::cast(std::move(update));
  Tensor weight =
      to_tensor("the result of apply", call(self_.attr("apply"), nb::make_tuple(given)));
  update = nb::cast<const optim::Update&>(given);
  return weight;
}

void bind_optimizer(nb::module_& module) {
  bind_update(module);
  nb::class_<AnyOptimizer, SubclassedRule<AnyOptimizer>> type(
      module, "Optimizer", documentation, nb::dynamic_attr(), nb::is_weak_referenceable(),
      nb::type_slots(optimizer_slots()));
  def_constructor(
      type,
      +[](const optim::LearningRate& learning_rate, double weight_decay) {
        return AnyOptimizer(learning_rate, weight_decay);
      },
      nullptr, "learning_rate"_a = 0.01, "weight_decay"_a = 0.0);
  type.def("apply", apply, "update"_a,
           "Returns the next weight, and leaves the next state in `update`.");
  type.def_prop_rw(
      "learning_rate", [](nb::handle self) { return optimizer_in(self).learning_rate(); },
      set_learning_rate, "The number or the schedule.");
  type.def_prop_ro(
      "weight_decay", [](nb::handle self) { return optimizer_in(self).weight_decay(); },
      "The strength of the pull of weights towards zero.");
  def_pickling(type);
  def_repr(type);
}

}  // namespace glueball::python
