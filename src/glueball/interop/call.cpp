#include "glueball/interop/call.h"

namespace glueball::interop {

const Tensor& Call::operator[](int index) const {
  static const Tensor absent;
  return index >= 0 && index < size() ? *invocation_.operands[index] : absent;
}

Tensors Call::all() const {
  Tensors operands;
  for (const Tensor* operand : invocation_.operands) {
    operands.push_back(*operand);
  }
  return operands;
}

}  // namespace glueball::interop
