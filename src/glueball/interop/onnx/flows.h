#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/interop/onnx/row.h"
#include "glueball/symbol/graph.h"

namespace glueball::onnx {

/// A graph within a node. It has no parameters and no constants of its own.
struct Subgraph {
  std::shared_ptr<const symbol::Graph> graph;
  /// How many inputs it declares.
  int input_count = 0;
  /// Its further inputs, which it takes from outside, are these operands of the node.
  std::vector<int> captures;
};

/// Whether `node` is an `If`, a `Loop` or a `Scan`.
bool is_flow(const NodeProto& node);

/// Fills in `op` for such a node, as a row does. `read` gives each of its graphs.
void define_flow(Op& op, FunctionRef<Subgraph(const GraphProto&)> read);

}  // namespace glueball::onnx
