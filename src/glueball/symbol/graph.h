#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "glueball/nn/tree.h"
#include "glueball/symbol/dtype_map.h"
#include "glueball/symbol/symbol.h"

namespace glueball::symbol {

class Operation;

/// Where a value comes from.
struct Source {
  /// A parameter stands for its value at the start of the call. An absent operand, such as a label
  /// that no caller gives, is an undefined tensor.
  enum class Kind : std::uint8_t { input, parameter, constant, node, absent };

  Kind kind = Kind::node;
  /// The place in the definition's list of that kind, or among the graph's nodes.
  int index = 0;
  /// Which of a node's outputs.
  int output = 0;

  bool operator==(const Source&) const = default;
  bool operator<(const Source& other) const {
    return std::tie(kind, index, output) < std::tie(other.kind, other.index, other.output);
  }
};

/// One step of a graph.
struct Node {
  std::shared_ptr<const Operation> operation;
  std::vector<Source> operands;
  int output_count = 1;
  /// The block that took the step, as in "body.0", or the node's name in an MXNet or ONNX file.
  std::string scope;
  /// Whether the step stays off the tape, as under `autograd::pause`.
  bool paused = false;

  bool operator==(const Node&) const = default;
};

/// A value that users can ask for.
struct NamedValue {
  std::string name;
  Source source;

  bool operator==(const NamedValue&) const = default;
};

/// Steps in the order that they run, which is the order of draws, updates and gradient sums too.
struct Graph {
  std::vector<Node> nodes;
  /// The nesting of the result, with a `placeholder` for each of `outputs`.
  Tree result;
  std::vector<Source> outputs;
  /// What `get_internals` lists, in order.
  std::vector<NamedValue> internals;
};

/// All that a `Symbol` is.
struct Definition {
  /// The nesting of each argument, with a `placeholder` for each of `inputs`.
  std::vector<Tree::Field> arguments;
  std::vector<Variable> inputs;
  std::vector<Variable> parameters;
  Tensors constants;
  std::shared_ptr<const Graph> predict;
  /// It may be `predict` itself, or null if the model only predicts.
  std::shared_ptr<const Graph> train;
  /// One for each output of `predict`, or none to name them by their nesting.
  std::vector<std::string> output_names;
  /// Whether the nodes have dtypes built in, as in a trace or in ONNX. Another dtype for an input
  /// then replaces the old one throughout. Otherwise the operations' rules carry it along.
  bool fully_typed = true;
  /// What the dtypes in nodes and constants stand for. Those of the variables are up to date.
  DTypeMap dtypes;

  /// The input or the parameter that `source` is, or else null.
  const Variable* variable(const Source& source) const;
};

/// The name of each output of `definition.predict`.
std::vector<std::string> output_names(const Definition& definition);

/// What errors call a node, as in "conv0 (Convolution)" or "node 3 (matmul)".
std::string describe(const Graph& graph, std::size_t node);

/// The nesting of `count` outputs that have no other: one tensor, or else a tuple.
Tree flat_result(std::size_t count);

}  // namespace glueball::symbol
