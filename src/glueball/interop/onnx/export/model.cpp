#include "glueball/interop/onnx/export/model.h"

#include <map>

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/onnx/export/translation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/private_draws.h"
#include "glueball/ops/shape.h"

namespace glueball::onnx {
namespace {

using exporting::Builder;
using exporting::Value;
using exporting::Values;
using exporting::Wire;
using exporting::Wires;
using symbol::Extent;

/// The inputs' dynamic axes, of which those with one name have one size.
class NamedAxes {
 public:
  /// The value of `input`. A runtime does not compare the axes that share a name, so the graph
  /// does.
  Value declare(Builder& b, const symbol::Variable& input, const Tensor& example) {
    symbol::Extents extents(example.rank());
    for (std::size_t axis = 0; axis < input.axis_names.size(); ++axis) {
      extents[axis].identity = input.axis_names[axis].empty() ? Extent::fixed : Extent::unrelated;
    }
    Value value = make_value(b.declare(input.name, example.dtype()),
                             astype(detach(example), example.dtype()), extents);
    for (int axis = 0; axis < std::ssize(input.axis_names); ++axis) {
      if (const std::string& name = input.axis_names[axis]; !name.empty()) {
        Group& group = groups_.try_emplace(name, value.extents[axis].identity).first->second;
        value.extents[axis].identity = group.identity;
        group.members.emplace_back(value, axis);
      }
    }
    return value;
  }

  void check(Builder& b) const {
    for (const auto& [name, group] : groups_) {
      Wires sizes;
      for (const auto& [input, axis] : group.members) {
        sizes.push_back(b.add("Shape", {input}, {{"start", axis}, {"end", axis + 1}}));
      }
      if (sizes.size() > 1) {
        b.forbid(b.add("Less", {b.add("Min", sizes), b.add("Max", sizes)}),
                 fmt::format("the axes called '{}' must have one size", name));
      }
    }
  }

  ValueInfoProto describe(const std::string& name, const Value& value) const {
    ValueInfoProto info = exporting::describe(name, value);
    for (const auto& [label, group] : groups_) {
      for (int axis = 0; axis < value.rank(); ++axis) {
        if (value.extents[axis].identity == group.identity) {
          (*info.shape)[axis].param = label;
        }
      }
    }
    return info;
  }

 private:
  struct Group {
    explicit Group(std::int64_t first) : identity(first) {}

    std::int64_t identity;
    std::vector<std::pair<Value, int>> members;
  };

  std::map<std::string, Group> groups_;
};

// Inputs have the first pick of names, then outputs, then parameters.
Wires fill_graph(Builder& b, GraphProto& graph, const nn::SymbolBlock& traced,
                 const Tensors& example) {
  const symbol::Definition& definition = traced.symbol().definition();
  NamedAxes axes;
  exporting::Sources sources;
  for (std::size_t i = 0; i < example.size(); ++i) {
    const Value& input =
        sources.inputs.emplace_back(axes.declare(b, definition.inputs[i], example[i]));
    graph.inputs.push_back(axes.describe(input.name, input));
  }
  for (const std::string& name : symbol::output_names(definition)) {
    graph.outputs.push_back({.name = b.declare(name, {}).name});
  }
  const ParameterStore store = traced.collect_params();
  for (const symbol::Variable& parameter : definition.parameters) {
    const Tensor data = store[parameter.name].data();
    sources.parameters.push_back(
        make_value(b.weight(parameter.name, data), data, symbol::Extents(data.rank())));
  }
  for (const Tensor& constant : definition.constants) {
    sources.constants.push_back(constant_value(b, constant));
  }
  axes.check(b);

  const Values outputs = translate(b, *definition.predict, sources);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    graph.outputs[i] = axes.describe(graph.outputs[i].name, outputs[i]);
  }
  if (outputs.empty()) {
    b.refuse("a block that returns no tensor");
  }
  return {outputs.begin(), outputs.end()};
}

}  // namespace

ModelProto make_model(const nn::SymbolBlock& traced, const Tensors& example) {
  const random::PrivateDraws draws;
  const engine::Override unrecorded(engine::thread_state.recording, false);
  Builder b;
  GraphProto graph =
      b.graph("main", [&](GraphProto& main) { return fill_graph(b, main, traced, example); });
  b.finish(graph);
  return {.ir_version = exporting::ir_version,
          .producer_name = "glueball",
          .opsets = {{.version = exporting::opset}},
          .graph = std::move(graph)};
}

}  // namespace glueball::onnx
