#pragma once

#include "glueball/symbol/operation.h"

// What a row of any format's table of operators is called with, and what it returns.

namespace glueball::interop {

/// The operands of one run of a node.
class Call {
 public:
  explicit Call(const symbol::Invocation& invocation) : invocation_(invocation) {}

  /// An operand. It is an undefined tensor if it is absent, or if the node has no such operand.
  const Tensor& operator[](int index) const;
  int size() const { return std::ssize(invocation_.operands); }
  /// All of the operands.
  Tensors all() const;
  /// The dtype to use where an attribute says `stated`, since the model may have been cast.
  DType actual(DType stated) const { return invocation_.dtypes(stated); }
  /// What else is known of the run, and the way to update state.
  const symbol::Invocation& invocation() const { return invocation_; }

 private:
  const symbol::Invocation& invocation_;
};

/// What a row's `run` returns: one tensor, or several.
struct Outputs {
  Outputs(Tensor only) : tensors{std::move(only)} {}
  Outputs(const Tensors& all) : tensors(all.begin(), all.end()) {}
  Outputs(std::initializer_list<Tensor> all) : tensors(all) {}

  engine::Results tensors;
};

}  // namespace glueball::interop
