#include "glueball/symbol/invoke.h"

#include "glueball/base/fail.h"
#include "glueball/symbol/control_flow.h"
#include "glueball/symbol/primitive.h"

namespace glueball::symbol {
namespace {

template <class... Kinds>
void raise_as_own_kind(const Error& error, std::string_view place) {
  ((typeid(error) == typeid(Kinds) ? fail<Kinds>("{}: {}", place, error.what()) : void()), ...);
}

}  // namespace

void rethrow_in(std::string_view place) {
  try {
    throw;
  } catch (const Error& error) {
    raise_as_own_kind<Error, ValueError, TypeError, IndexError, KeyError, FormatError>(error,
                                                                                       place);
    throw;
  }
}

engine::Results invoke(const Graph& graph, std::size_t node, const Invocation& invocation) {
  const Operation& operation = *graph.nodes[node].operation;
  engine::Results results;
  try {
    results = operation.run(invocation);
  } catch (const Error&) {
    if (dynamic_cast<const Primitive*>(&operation) != nullptr ||
        flow_of(graph.nodes[node]) != nullptr) {
      throw;
    }
    rethrow_in(describe(graph, node));
  }
  if (std::ssize(results) < invocation.output_count) {
    fail<FormatError>("{}: the graph expects {} outputs, but it has {}", describe(graph, node),
                      invocation.output_count, results.size());
  }
  return results;
}

}  // namespace glueball::symbol
