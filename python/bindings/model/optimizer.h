#pragma once

#include "bindings/model/classes.h"
#include "glueball/train/optimizer.h"

// How to bind an optimizer. This is all it takes, with subclassing, pickling and copying:
//
//     def_optimizer(module, "SGD", "What it computes.",
//         [](const optim::LearningRate& learning_rate, double momentum) {
//           return optim::SGD({.learning_rate = learning_rate, .momentum = momentum});
//         }, "learning_rate"_a = 0.01, nb::kw_only(), "momentum"_a = 0.0);
namespace glueball::python {

/// From a number, or any function of the step.
bool load_learning_rate(nb::handle source, optim::LearningRate& rate);
/// That number or that function.
nb::object store_learning_rate(const optim::LearningRate& rate);

template <>
inline constexpr bool is_setting<optim::LearningRate> = false;

/// The optimizer inside `object`. It raises if that is none, or if `__init__` did not reach ours.
optim::Optimizer& optimizer_in(nb::handle object);

/// What the collector needs of every class of optimizers.
const PyType_Slot* optimizer_slots();

/// The Python half of an optimizer whose class Python derived from one of ours.
class PythonRule {
 public:
  /// What `super().apply` computes.
  virtual Tensor inherited_apply(optim::Update& update) const = 0;

 protected:
  explicit PythonRule(nb::handle self) : subclass_name(class_name(self)), self_(self) {}
  ~PythonRule() = default;

  /// Calls the object's `apply`. The thread need not hold the GIL.
  Tensor python_apply(optim::Update& update) const;

  const std::string subclass_name;

 private:
  /// The object that this lives inside.
  nb::handle self_;
};

/// A `Rule` whose `apply` is that of a Python subclass.
template <class Rule>
class SubclassedRule final : public Rule, public PythonRule {
 public:
  SubclassedRule(nb::handle self, Rule&& rule) : Rule(std::move(rule)), PythonRule(self) {}

  std::string name() const override { return subclass_name; }
  Tensor apply(optim::Update& update) const override { return python_apply(update); }
  Tensor inherited_apply(optim::Update& update) const override { return Rule::apply(update); }
};

/// The class `Optimizer`.
nb::handle optimizer_base();

/// Binds the optimizer that the lambda `make` returns. `extra` must name each of its arguments.
template <class Make, class... Extra>
void def_optimizer(nb::handle module, const char* name, const char* doc, Make make,
                   const Extra&... extra) {
  using Rule = typename decltype(std::function(make))::result_type;
  nb::class_<Rule, SubclassedRule<Rule>> type(module, name, optimizer_base(), doc,
                                              nb::type_slots(optimizer_slots()));
  def_constructor(type, +make, nullptr, extra...);
}

}  // namespace glueball::python

template <>
struct nanobind::detail::type_caster<glueball::optim::LearningRate>
    : glueball::python::TwoWayCaster<glueball::optim::LearningRate,
                                     glueball::python::load_learning_rate,
                                     glueball::python::store_learning_rate> {
  static constexpr auto Name = const_name("glueball.typing.LearningRate");
};
