#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/symbol/graph.h"

namespace glueball::symbol {

/// Replaces each graph of `definition` with what `change` makes of a copy.
void change_graphs(Definition& definition, FunctionRef<void(Graph&)> change);

/// Passes every source in `graph` through `move`. A named value that becomes absent is dropped.
void move_sources(Graph& graph, FunctionRef<Source(const Source&)> move);

/// Drops the nodes, the parameters and the constants that the outputs do not need.
void prune(Definition& definition);

/// Drops only the parameters and the constants that no node or output uses.
void prune_parameters(Definition& definition);

/// Drops each argument that has tensors, if no graph uses any of them.
void prune_arguments(Definition& definition);

}  // namespace glueball::symbol
