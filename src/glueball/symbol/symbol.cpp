#include "glueball/symbol/symbol.h"

#include <unordered_set>

#include "glueball/base/fail.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/nesting.h"
#include "glueball/symbol/operation.h"

namespace glueball {
namespace {

using symbol::Graph;
using symbol::Source;

/// Raises unless `source` exists when the first `ready` nodes have run.
void check_source(const Graph& graph, const Source& source, int ready, std::string_view user) {
  if (source.kind != Source::Kind::node) {
    return;
  }
  if (source.index < 0 || source.index >= std::ssize(graph.nodes)) {
    fail<FormatError>("{} uses node {}, but the graph has {} nodes", user, source.index,
                      graph.nodes.size());
  }
  if (source.index >= ready) {
    fail<FormatError>("{} uses node {}, which comes no earlier: a cycle, or nodes out of order",
                      user, source.index);
  }
  const int count = graph.nodes[source.index].output_count;
  if (source.output < 0 || source.output >= count) {
    fail<FormatError>("{} uses output {} of node {}, which has {}", user, source.output,
                      source.index, count);
  }
}

void check_graph(const Graph& graph, std::string_view mode) {
  int ready = 0;
  for (const symbol::Node& node : graph.nodes) {
    const std::string user = fmt::format("{}: node {} ({})", mode, ready, node.operation->name());
    for (const Source& operand : node.operands) {
      check_source(graph, operand, ready, user);
    }
    if (!node.shapes.empty() && std::ssize(node.shapes) != node.output_count) {
      fail<FormatError>("{} has {} shapes for {} outputs", user, node.shapes.size(),
                        node.output_count);
    }
    ++ready;
  }
  for (const Source& output : graph.outputs) {
    check_source(graph, output, ready, fmt::format("{}: the result", mode));
  }
}

}  // namespace

Symbol::Symbol(symbol::Definition definition)
    : definition_(std::make_shared<const symbol::Definition>(std::move(definition))) {
  std::unordered_set<std::string_view> names;
  for (const Variable& input : inputs()) {
    if (!names.insert(input.name).second) {
      fail<FormatError>("two inputs are called '{}'", input.name);
    }
  }
  check_graph(*definition_->predict, "predict");
  if (definition_->train && definition_->train != definition_->predict) {
    check_graph(*definition_->train, "train");
  }
}

std::vector<std::string> Symbol::argument_names() const {
  std::vector<std::string> names;
  for (const Tree::Field& argument : definition_->arguments) {
    names.push_back(argument.key);
  }
  return names;
}

const std::vector<Symbol::Variable>& Symbol::inputs() const { return definition_->inputs; }

const std::vector<Symbol::Variable>& Symbol::parameters() const { return definition_->parameters; }

std::vector<std::string> Symbol::output_names() const {
  return symbol::tensor_names(definition_->predict->result, "output");
}

}  // namespace glueball
