#include "glueball/symbol/graph.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/nesting.h"
#include "glueball/symbol/operation.h"

namespace glueball::symbol {

const Variable* Definition::variable(const Source& source) const {
  if (source.kind == Source::Kind::input) {
    return &inputs[source.index];
  }
  return source.kind == Source::Kind::parameter ? &parameters[source.index] : nullptr;
}

std::vector<std::string> output_names(const Definition& definition) {
  return definition.output_names.empty() ? tensor_names(definition.predict->result, "output")
                                         : definition.output_names;
}

std::string describe(const Graph& graph, std::size_t node) {
  const Node& step = graph.nodes[node];
  return fmt::format("{} ({})", step.scope.empty() ? fmt::format("node {}", node) : step.scope,
                     step.operation->name());
}

Tree flat_result(std::size_t count) {
  return count == 1 ? Tree(placeholder()) : Tree::tuple(std::vector<Tree>(count, placeholder()));
}

}  // namespace glueball::symbol
