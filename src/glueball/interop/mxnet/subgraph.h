#pragma once

#include "glueball/interop/mxnet/row.h"
#include "glueball/symbol/interpreter.h"

namespace glueball::mxnet {

/// A graph within a control-flow node. Each of its variables stands for one of the node's operands.
class Subgraph {
 public:
  /// An operand that a loop replaces in each round.
  struct Replacement {
    std::int64_t operand;
    const Tensor* value;
  };

  /// Subgraph `index` of `op`, whose variable `i` is the operand `operands[i]`, as the attribute
  /// `key` says. The node's inputs take on what the variables are, and `op` is refused for whatever
  /// the graph is.
  Subgraph(Op& op, int index, const Dims& operands, Op::Key key);

  int output_count() const { return std::ssize(definition_->predict->outputs); }

  /// Its outputs for the operands of `x`, but for those that are `replaced`.
  Tensors run(const Call& x, const std::vector<Replacement>& replaced = {}) const;

  /// Carries dtypes between the node's operands and, if it `gives_outputs`, the node's outputs.
  void infer_types(TypeInference& types, bool gives_outputs) const;
  /// The shapes of weights that follow from those of the other operands. The graph sees one slice
  /// of each of the first `sequence_count`.
  void infer_shapes(ShapeInference& shapes, int sequence_count = 0) const;

 private:
  /// All of its variables are inputs.
  std::shared_ptr<const symbol::Definition> definition_;
  std::shared_ptr<const symbol::Interpreter> interpreter_;
  Dims operands_;
  bool numpy_shape_;
};

}  // namespace glueball::mxnet
