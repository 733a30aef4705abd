#include "bindings/model/mxnet_operators.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include "bindings/define.h"
#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/mxnet/table.h"

namespace glueball::python {
namespace {

using mxnet::Operator;

void construct(Operator* self, const std::string& name, const mxnet::AttributeMap& attributes,
               int operand_count, bool numpy_shape) {
  try {
    new (self) Operator(mxnet::make_operator(
        name, attributes, {.operand_count = operand_count, .numpy_shape = numpy_shape}));
  } catch (const FormatError& error) {
    fail("{}: {}", name, error.what());
  }
}

bool is_state(const mxnet::Input& input) { return input.settings.kind == ParameterKind::state; }

/// A getter of one property of each input.
template <class Property>
auto of_each_input(Property property) {
  return [property](const Operator& self) {
    std::vector<decltype(property(self.inputs.front()))> values;
    values.reserve(self.inputs.size());
    for (const mxnet::Input& input : self.inputs) {
      values.push_back(property(input));
    }
    return values;
  };
}

SmallVector<Tensor, 6> checked_operands(const Operator& self, const nb::list& operands) {
  const std::string_view name = self.operation->name();
  if (self.is_known && operands.size() != self.inputs.size()) {
    fail<TypeError>("{}: takes {} inputs, not {}", name, self.inputs.size(), operands.size());
  }
  SmallVector<Tensor, 6> tensors;
  for (std::size_t i = 0; i < self.inputs.size(); ++i) {
    const nb::object operand = operands[i];
    if (operand.is_none() && !self.inputs[i].is_optional) {
      fail<TypeError>("{}: the input '{}' is missing", name, self.inputs[i].name);
    }
    tensors.push_back(operand.is_none() ? Tensor() : to_tensor(name, operand));
  }
  return tensors;
}

nb::list run(const Operator& self, const nb::list& operands) {
  const SmallVector<Tensor, 6> tensors = checked_operands(self, operands);
  SmallVector<const Tensor*, 6> places;
  SmallVector<const Parameter*, 6> slots;
  // A row updates its state through a parameter, so each such operand gets one for this call.
  std::map<std::size_t, Parameter> states;
  Work work;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    places.push_back(&tensors[i]);
    slots.push_back(nullptr);
    if (tensors[i].defined()) {
      work.add(tensors[i]);
    }
    if (is_state(self.inputs[i]) && autograd::is_training()) {
      states[i] = Parameter::holding(tensors[i], {.kind = ParameterKind::state});
      slots.back() = &states[i];
    }
  }
  const engine::Results results = [&] {
    const ReleaseGil released(work.is_large());
    return self.operation->run({.operands = {places.data(), places.size()},
                                .slots = {slots.data(), slots.size()},
                                .output_count = static_cast<int>(self.outputs.size())});
  }();
  for (const auto& [i, state] : states) {
    if (const Tensor now = state.stored(); now.value() != tensors[i].value()) {
      operands[i] = to_python(now);
    }
  }
  nb::list outputs;
  for (const Tensor& result : results) {
    outputs.append(to_python(result));
  }
  return outputs;
}

}  // namespace

void bind_mxnet_operators(nb::module_& module) {
  using mxnet::Input;
  nb::class_<Operator>(module, "Operator", "One of MXNet's operators, with its attributes.")
      .def("__init__", construct, "name"_a, "attributes"_a, "operand_count"_a = -1,
           "numpy_shape"_a = false)
      .def_prop_ro("inputs", of_each_input([](const Input& input) { return input.name; }),
                   "The name of each input.")
      .def_prop_ro("optional", of_each_input([](const Input& input) { return input.is_optional; }),
                   "For each input, whether the operator runs without it too.")
      .def_prop_ro("auxiliary", of_each_input(is_state),
                   "For each input, whether it is state that the operator updates.")
      .def_ro("outputs", &Operator::outputs, "What follows \"NODE_\" in each output's name.")
      .def_prop_ro(
          "unsupported", [](const Operator& self) { return self.operation->unsupported(); },
          "What keeps it from running.")
      .def("run", run, "operands"_a,
           nb::sig("def run(self, operands: list[glueball.Tensor | None]) -> "
                   "list[glueball.Tensor]"),
           "The outputs. New values of auxiliary states replace the old ones in `operands`.");
  module.def(
      "set_modes",
      [](bool recording, bool training) {
        engine::thread_state.recording = recording;
        engine::thread_state.training = training;
      },
      "recording"_a, "training"_a, "Sets this thread's modes with no scope, as MXNet can.");
  module.def(
      "is_on_tape", [](const Tensor& x) { return static_cast<bool>(x.edge().node); }, "x"_a,
      "Whether `backward` can start from it.");
}

}  // namespace glueball::python
