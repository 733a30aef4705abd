#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "glueball/nn/tree.h"
#include "glueball/symbol/symbol.h"

namespace glueball::symbol {

class Operation;

/// Where a value comes from.
struct Source {
  /// A parameter stands for its value at the start of the call.
  enum class Kind : std::uint8_t { input, parameter, constant, node };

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
  /// The block that took the step, as in "body.0".
  std::string scope;
  /// Whether the step stays off the tape, as under `autograd::pause`.
  bool paused = false;
  /// The outputs' shapes, where values might decide them. Later steps may have those sizes built
  /// in, so any others are an error.
  std::vector<Dims> shapes;

  bool operator==(const Node&) const = default;
};

/// Steps in the order that they run, which is the order of draws, updates and gradient sums too.
struct Graph {
  std::vector<Node> nodes;
  /// The nesting of the result, with a `placeholder` for each of `outputs`.
  Tree result;
  std::vector<Source> outputs;
};

/// All that a `Symbol` is.
struct Definition {
  /// The nesting of each argument, with a `placeholder` for each of `inputs`.
  std::vector<Tree::Field> arguments;
  std::vector<Symbol::Variable> inputs;
  std::vector<Symbol::Variable> parameters;
  Tensors constants;
  std::shared_ptr<const Graph> predict;
  /// It may be `predict` itself, or null if the model only predicts.
  std::shared_ptr<const Graph> train;
};

}  // namespace glueball::symbol
