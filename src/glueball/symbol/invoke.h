#pragma once

#include "glueball/symbol/graph.h"
#include "glueball/symbol/operation.h"

namespace glueball::symbol {

/// Runs one node of `graph`, and returns at least the outputs that it declares. The errors of an
/// imported node start with its name. Those of a primitive stay what the original model's were.
engine::Results invoke(const Graph& graph, std::size_t node, const Invocation& invocation);

/// Raises the exception being handled again. If it is one of ours, `place` goes before its message.
[[noreturn]] void rethrow_in(std::string_view place);

}  // namespace glueball::symbol
