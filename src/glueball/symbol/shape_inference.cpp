#include "glueball/symbol/shape_inference.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/dry_run.h"
#include "glueball/symbol/invoke.h"
#include "glueball/symbol/value_table.h"
#include "glueball/symbol/variable_key.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::symbol {
namespace {

/// What both shapes say, unless they disagree.
std::optional<Dims> merge(Dims a, const Dims& b) {
  if (a.size() != b.size()) {
    return std::nullopt;
  }
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == unknown_size) {
      a[axis] = b[axis];
    } else if (b[axis] != unknown_size && b[axis] != a[axis]) {
      return std::nullopt;
    }
  }
  return a;
}

/// Rules give the shapes of parameters, and a node whose operands are all known has a dry run.
class Solver final : public ShapeInference {
 public:
  Solver(const Definition& definition, const Graph& graph, const Typing& typing)
      : definition_(definition),
        graph_(graph),
        typing_(typing),
        table_(graph),
        has_run_(graph.nodes.size()) {}

  std::map<Source, Outline> solve(const Shapes& given) {
    for (int i = 0; i < std::ssize(definition_.constants); ++i) {
      table_.set({Source::Kind::constant, i}, definition_.constants[i].shape().dims());
    }
    for_each_variable(definition_, [&](const Source& source, const Variable& variable) {
      if (const std::optional<Dims> shape = starting_shape(variable, given)) {
        table_.set(source, *shape);
      }
    });
    table_.propagate([this](int node) { visit(node); });

    std::map<Source, Outline> outlines;
    for (const auto& [source, shape] : table_.known()) {
      const auto made = made_.find(source);
      outlines[source] = {shape,
                          made == made_.end() ? std::nullopt : std::optional(made->second.dtype())};
    }
    return outlines;
  }

  int operand_count() const override { return std::ssize(graph_.nodes[node_].operands); }
  int output_count() const override { return graph_.nodes[node_].output_count; }
  std::optional<Dims> get(Port port) const override { return table_.get(table_.at(node_, port)); }

  void require(Port port, const Dims& shape) override {
    const Source source = table_.at(node_, port);
    const std::optional<Dims> known = table_.get(source);
    const std::optional<Dims> merged = known ? merge(*known, shape) : shape;
    if (!merged) {
      const Variable* variable = definition_.variable(source);
      fail("{} has the shape {}, but must have {}",
           variable != nullptr
               ? fmt::format("'{}'", variable->name)
               : fmt::format("its {} {}", port.is_output ? "output" : "input", port.index),
           shape_text(*known), shape_text(shape));
    }
    if (merged != known && source.kind != Source::Kind::absent) {
      table_.set(source, *merged);
    }
  }

 private:
  std::optional<Dims> starting_shape(const Variable& variable, const Shapes& given) const {
    const auto found = given.find(key_of(definition_, variable));
    if (found == given.end()) {
      return is_complete(variable.shape) || !variable.example ? variable.shape : variable.example;
    }
    if (!definition_.fully_typed || !variable.shape) {
      return found->second;
    }
    std::optional<Dims> merged = merge(found->second, *variable.shape);
    if (!merged) {
      fail("'{}' has the shape {}, but the graph needs {}", variable.name,
           shape_text(found->second), shape_text(*variable.shape, variable.axis_names));
    }
    return merged;
  }

  void visit(int node) {
    node_ = node;
    const Node& step = graph_.nodes[node];
    naming_the_node([&] { step.operation->infer_shapes(*this); });
    const auto is_ready = [this](const Source& source) {
      return source.kind == Source::Kind::absent ||
             (source.kind == Source::Kind::node ? made_.contains(source)
                                                : is_complete(table_.get(source)));
    };
    if (!has_run_[node] && step.operation->unsupported().empty() &&
        std::all_of(step.operands.begin(), step.operands.end(), is_ready)) {
      has_run_[node] = true;
      run(step);
    }
  }

  void run(const Node& step) {
    Tensors operands;
    for (const Source& source : step.operands) {
      operands.push_back(stand_in(source));
    }
    std::vector<const Tensor*> pointers;
    for (const Tensor& tensor : operands) {
      pointers.push_back(&tensor);
    }
    const std::vector<const Parameter*> no_slots(operands.size());
    const Invocation invocation = {.operands = pointers,
                                   .slots = no_slots,
                                   .output_count = step.output_count,
                                   .dtypes = typing_.dtypes};
    engine::Results results;
    if (!dry_run([&] { results = invoke(graph_, node_, invocation); })) {
      return;
    }
    for (int i = 0; i < step.output_count; ++i) {
      if (results[i].defined()) {
        made_[table_.at(node_, output(i))] = results[i];
        naming_the_node([&] { require(output(i), results[i].shape().dims()); });
        table_.set(table_.at(node_, output(i)), results[i].shape().dims());
      }
    }
  }

  // Each use gets a phantom of its own, so zeros that satisfied one operator reach no other.
  Tensor stand_in(const Source& source) const {
    switch (source.kind) {
      case Source::Kind::absent:
        return {};
      case Source::Kind::constant:
        return converted_constant(definition_.constants[source.index], typing_.dtypes);
      case Source::Kind::node:
        break;
      case Source::Kind::input:
      case Source::Kind::parameter:
        const auto& dtypes =
            source.kind == Source::Kind::input ? typing_.inputs : typing_.parameters;
        return phantom(dtypes[source.index].value_or(DType::float32), *table_.get(source));
    }
    const Tensor& made = made_.at(source);
    return has_values(made) ? made : phantom(made.dtype(), made.shape().dims());
  }

  void naming_the_node(FunctionRef<void()> action) const {
    try {
      action();
    } catch (const Error&) {
      rethrow_in(describe(graph_, node_));
    }
  }

  const Definition& definition_;
  const Graph& graph_;
  const Typing& typing_;
  ValueTable<Dims> table_;
  std::map<Source, Tensor> made_;
  std::vector<bool> has_run_;
  int node_ = 0;
};

/// What to tell a user whose shapes fit the graph as an older writer meant it, if they do.
std::optional<std::string> advice(const Definition& definition, const Shapes& given,
                                  const Typing& typing) {
  Graph older = *definition.predict;
  std::optional<std::string> text;
  for (Node& node : older.nodes) {
    if (std::optional<Operation::Alternative> alternative = node.operation->alternative()) {
      node.operation = alternative->operation;
      text = alternative->advice;
    }
  }
  try {
    if (text) {
      Solver(definition, older, typing).solve(given);
    }
    return text;
  } catch (const ValueError&) {
    return std::nullopt;
  }
}

}  // namespace

std::map<Source, Outline> infer_shapes(const Definition& definition, const Shapes& given,
                                       const Typing& typing) {
  try {
    return Solver(definition, *definition.predict, typing).solve(given);
  } catch (const ValueError& error) {
    if (const std::optional<std::string> text = advice(definition, given, typing)) {
      fail("{}; {}", error.what(), *text);
    }
    throw;
  }
}

}  // namespace glueball::symbol
