#include "glueball/symbol/operation.h"

#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"

namespace glueball::symbol {

Tensor Invocation::update(int operand, const Tensor& value) const {
  const Parameter* parameter = slots[operand];
  if (parameter == nullptr) {
    return value;
  }
  // After a cast, statistics that stay float32 may be computed from 16-bit data.
  const Tensor stored = dtypes.is_identity() ? value : astype(value, parameter->dtype());
  if (parameter->kind() == ParameterKind::state) {
    parameter->update_state(stored);
  } else {
    parameter->set_data(stored);
  }
  return parameter->data();
}

engine::Results Refused::run(const Invocation& /*invocation*/) const {
  fail<Error>("{} is not supported", reasons_.front());
}

}  // namespace glueball::symbol
