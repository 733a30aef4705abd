#pragma once

#include "glueball/ops/control_flow_tracer.h"
#include "glueball/symbol/control_flow.h"

namespace glueball::symbol {

class GraphBuilder;
struct Draft;

/// Turns each `cond`, `while_loop` and `scan` of a trace into one node of the builder's graph.
class FlowRecorder final : public engine::ControlFlowTracer {
 public:
  explicit FlowRecorder(GraphBuilder& builder) : builder_(builder) {}

  Tensors cond(const Tensor& predicate, Branch if_true, Branch if_false) override;
  Tensors while_loop(LoopCondition condition, LoopBody body, const Tensors& state,
                     const WhileOptions& options) override;
  Scanned scan(ScanBody body, const Tensors& state, const Tensors& sequences,
               const ScanOptions& options) override;

 private:
  /// The sizes of some tensors, with `unknown_size` where nothing outside a body gives one.
  using Shapes = std::vector<Shape>;

  Shapes shapes_of(const Tensors& tensors) const;
  bool always_equal(Size a, Size b) const;
  /// A body's `size` if it is fixed, or else its like among `outside`, or else `unknown_size`.
  Size seen_from_outside(Size size, const Shapes& outside) const;
  /// Makes each size in `state` unknown that `next` may not have, and returns whether any was.
  bool forget_changed_sizes(Shapes& state, const Shapes& next) const;

  /// One call of `function`. It is a rehearsal unless the example `reaches` it.
  Draft record(bool reaches, const Tensors& arguments, const Shapes& shapes,
               FunctionRef<Tensors(const Tensors&)> function);
  /// The drafts of a round that stand for every round. The last one returns the next state, and
  /// each size in `state` that it does not keep is made unknown.
  std::vector<Draft> settle(Shapes& state, FunctionRef<std::vector<Draft>()> record_round);
  /// Adds the node, whose first operands are `own`, and returns its results, which have `shapes`.
  Tensors add_node(Flow flow, const Tensors& own, std::vector<Draft> drafts, const Shapes& shapes);
  /// The example's value of each of `sources`.
  Tensors examples_of(const std::vector<Source>& sources) const;

  /// These three see a parameter from the innermost open body, or else from the whole graph.
  Tensor value_of(const Parameter& parameter);
  Source slot_of(const Parameter& parameter);
  void store(const Parameter& parameter, const Tensor& value);

  GraphBuilder& builder_;
};

}  // namespace glueball::symbol
