#include "glueball/symbol/operation.h"

#include "glueball/ops/creation.h"

namespace glueball::symbol {

Primitive::Primitive(const engine::Op& op, engine::Words attributes)
    : op_(op), attributes_(attributes.begin(), attributes.end()), is_cast_(op.name == "astype") {}

engine::Results Primitive::run(const Invocation& invocation) const {
  // Only a trace keeps a cast that changes nothing. As a step on the tape it would regroup the sum
  // of its operand's gradients, so it has to vanish here as it did in the original.
  if (is_cast_) {
    return {astype(*invocation.operands[0], static_cast<DType>(attributes_[0]))};
  }
  return engine::apply(op_, attributes_, invocation.operands, invocation.first);
}

engine::Results Update::run(const Invocation& invocation) const {
  const Parameter& parameter = invocation.parameters[parameter_];
  if (parameter.kind() == ParameterKind::state) {
    parameter.update_state(*invocation.operands[0]);
  } else {
    parameter.set_data(*invocation.operands[0]);
  }
  return {parameter.data()};
}

}  // namespace glueball::symbol
