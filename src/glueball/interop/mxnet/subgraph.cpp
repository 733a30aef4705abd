#include "glueball/interop/mxnet/subgraph.h"

#include <set>

#include "glueball/base/fail.h"
#include "glueball/symbol/prune.h"
#include "glueball/symbol/shape_inference.h"
#include "glueball/symbol/value_table.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

using symbol::Port;
using symbol::Source;

symbol::Definition with_variables_as_inputs(symbol::Definition definition) {
  definition.inputs = std::exchange(definition.parameters, {});
  std::set<std::string> names;
  for (symbol::Variable& variable : definition.inputs) {
    // Inference goes by name, and these are bound by position.
    while (!names.insert(variable.name).second) {
      variable.name += fmt::format("_{}", names.size());
    }
  }
  change_graphs(definition, [](symbol::Graph& graph) {
    move_sources(graph, [](Source source) {
      source.kind = source.kind == Source::Kind::parameter ? Source::Kind::input : source.kind;
      return source;
    });
  });
  return definition;
}

/// Runs a subgraph's rules as part of the inference around it. The defaults that they suggest are
/// passed outwards, where they wait until nothing else decides.
class InnerTypes final : public TypeInference {
 public:
  InnerTypes(const symbol::Graph& graph, const Dims& operands, TypeInference& outer)
      : graph_(graph), operands_(operands), outer_(outer), table_(graph) {}

  void solve(bool gives_outputs) {
    std::vector<std::pair<Source, Port>> shared;
    bool knows_operands = true;
    for (int i = 0; i < std::ssize(operands_); ++i) {
      shared.emplace_back(Source{Source::Kind::input, i}, outer_port(i));
      knows_operands = knows_operands && outer_.get(outer_port(i));
    }
    for (int i = 0; gives_outputs && i < std::ssize(graph_.outputs); ++i) {
      shared.emplace_back(graph_.outputs[i], output(i));
    }
    for (const auto& [source, port] : shared) {
      if (const std::optional<DType> dtype = outer_.get(port); dtype && !table_.get(source)) {
        table_.set(source, *dtype);
      }
    }
    propagate();
    for (std::size_t i = 0; knows_operands && i < suggestions_.size(); ++i) {
      if (const auto [source, dtype] = suggestions_[i]; !table_.get(source)) {
        table_.set(source, dtype);
        propagate();
      }
    }
    for (const auto& [source, port] : shared) {
      if (const std::optional<DType> dtype = table_.get(source)) {
        outer_.require(port, *dtype);
      }
    }
  }

  int operand_count() const override { return std::ssize(graph_.nodes[node_].operands); }
  int output_count() const override { return graph_.nodes[node_].output_count; }
  DType actual(DType stated) const override { return outer_.actual(stated); }
  std::optional<DType> get(Port port) const override { return table_.get(table_.at(node_, port)); }

  void require(Port port, const DType& dtype) override {
    const Source source = table_.at(node_, port);
    const std::optional<DType> known = table_.get(source);
    if (known && *known != dtype) {
      if (source.kind == Source::Kind::input) {
        outer_.require(outer_port(source.index), dtype);  // Its error names the variable.
      }
      fail<TypeError>("{}: its {} {} is {}, but must be {}", describe(graph_, node_),
                      port.is_output ? "output" : "input", port.index, *known, dtype);
    }
    if (!known && source.kind != Source::Kind::absent) {
      table_.set(source, dtype);
    }
  }

  void suggest(Port port, DType dtype) override {
    const Source source = table_.at(node_, port);
    if (source.kind == Source::Kind::input) {
      outer_.suggest(outer_port(source.index), dtype);
    } else if (source.kind == Source::Kind::node) {
      suggestions_.emplace_back(source, dtype);
    }
  }

 private:
  Port outer_port(int input) const { return operand(static_cast<int>(operands_[input])); }

  void propagate() {
    table_.propagate([this](int node) {
      node_ = node;
      graph_.nodes[node].operation->infer_types(*this);
    });
  }

  const symbol::Graph& graph_;
  const Dims& operands_;
  TypeInference& outer_;
  symbol::ValueTable<DType> table_;
  std::vector<std::pair<Source, DType>> suggestions_;
  int node_ = 0;
};

}  // namespace

Subgraph::Subgraph(Op& op, int index, const Dims& operands, Op::Key key)
    : definition_(std::make_shared<const symbol::Definition>(
          with_variables_as_inputs(op.context.subgraphs[index]))),
      interpreter_(std::make_shared<const symbol::Interpreter>(definition_->predict)),
      operands_(operands),
      numpy_shape_(op.context.numpy_shape) {
  const std::vector<symbol::Variable>& variables = definition_->inputs;
  const auto is_operand = [&](std::int64_t i) { return i >= 0 && i < std::ssize(op.inputs); };
  op.check(operands.size() == variables.size() &&
               std::all_of(operands.begin(), operands.end(), is_operand),
           key,
           fmt::format("such that each of the subgraph's {} variables is one of the {} inputs",
                       variables.size(), op.inputs.size()));
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].settings.init) {
      op.inputs[operands[i]].settings = variables[i].settings;
    }
  }
  for (const symbol::Node& node : definition_->predict->nodes) {
    for (std::string& reason : node.operation->unsupported()) {
      op.refuse_because(std::move(reason));
    }
  }
}

Tensors Subgraph::run(const Call& x, const std::vector<Replacement>& replaced) const {
  Tensors inputs;
  std::vector<const Parameter*> slots;
  for (const std::int64_t place : operands_) {
    const auto found = std::find_if(replaced.begin(), replaced.end(),
                                    [&](const Replacement& one) { return one.operand == place; });
    const Parameter* slot = found == replaced.end() ? x.invocation().slots[place] : nullptr;
    slots.push_back(slot);
    if (found != replaced.end()) {
      inputs.push_back(*found->value);
    } else {
      // An earlier round may have updated the parameter.
      inputs.push_back(slot != nullptr ? slot->data() : x[static_cast<int>(place)]);
    }
  }
  return interpreter_->run_flat({.inputs = inputs,
                                 .constants = definition_->constants,
                                 .dtypes = x.invocation().dtypes,
                                 .input_slots = slots});
}

void Subgraph::infer_types(TypeInference& types, bool gives_outputs) const {
  InnerTypes(*definition_->predict, operands_, types).solve(gives_outputs);
}

void Subgraph::infer_shapes(ShapeInference& shapes, int sequence_count) const {
  symbol::Shapes given;
  std::vector<int> open;
  for (int i = 0; i < std::ssize(operands_); ++i) {
    const std::optional<Dims> shape = shapes.get(operand(static_cast<int>(operands_[i])));
    const std::string& name = definition_->inputs[i].name;
    if (operands_[i] >= sequence_count) {
      if (shape) {
        given[name] = *shape;
      }
      if (!symbol::is_complete(shape)) {
        open.push_back(i);
      }
    } else if (shape && !shape->empty()) {
      const bool keeps_an_axis = shape->size() == 1 && !numpy_shape_;
      given[name] = keeps_an_axis ? Dims{1} : Dims(shape->begin() + 1, shape->end());
    }
  }
  if (open.empty()) {
    return;
  }
  const auto outlines =
      symbol::infer_shapes(*definition_, given, symbol::infer_types(*definition_, {}));
  for (const int i : open) {
    if (const auto found = outlines.find({Source::Kind::input, i}); found != outlines.end()) {
      shapes.require(operand(static_cast<int>(operands_[i])), found->second.shape);
    }
  }
}

}  // namespace glueball::mxnet
