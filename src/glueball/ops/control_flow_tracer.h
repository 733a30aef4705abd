#pragma once

#include <string_view>

#include "glueball/ops/control_flow.h"

// What a trace needs to stand in for the functions of control_flow.h. Users do not include it.

namespace glueball::engine {

/// Takes the place of each function once its arguments are checked. The functions that it is given
/// check their own results.
class ControlFlowTracer {
 public:
  virtual Tensors cond(const Tensor& predicate, Branch if_true, Branch if_false) = 0;
  virtual Tensors while_loop(LoopCondition condition, LoopBody body, const Tensors& state,
                             const WhileOptions& options) = 0;
  virtual Scanned scan(ScanBody body, const Tensors& state, const Tensors& sequences,
                       const ScanOptions& options) = 0;

 protected:
  ~ControlFlowTracer() = default;
};

}  // namespace glueball::engine

namespace glueball {

/// Raises unless the results of a `cond`'s branches agree in number, dtypes and ranks.
void check_branches(const Tensors& if_true, const Tensors& if_false);

/// Zeros like one slice of each of `sequences` along `axis`.
Tensors blank_items(const Tensors& sequences, int axis);

}  // namespace glueball
