#include "glueball/symbol/size_operations.h"

#include "glueball/base/fail.h"

namespace glueball::symbol {

engine::Results SizeOf::run(const Invocation& invocation) const {
  return {engine::weak_scalar(invocation.operands[0]->size(axis_))};
}

std::string SizeOf::settings() const { return fmt::format("axis {}", axis_); }

engine::Results AsSize::run(const Invocation& invocation) const {
  return {engine::weak_scalar(as_size(*invocation.operands[0]))};
}

engine::Results SizeArithmetic::run(const Invocation& invocation) const {
  const Size a = as_size(*invocation.operands[0]);
  const Size b = as_size(*invocation.operands[1]);
  return {engine::weak_scalar(combine_sizes(op_, a, b))};
}

engine::Results SizeCheck::run(const Invocation& invocation) const {
  const Size a = as_size(*invocation.operands[0]);
  const Size b = as_size(*invocation.operands[1]);
  if (!compare_sizes(relation_, a, b)) {
    fail(
        "the graph holds only where {}, but {} {} {} is false; when it was traced, forward "
        "compared that size or made it a plain number",
        condition_, a, sign(), b);
  }
  return {};
}

}  // namespace glueball::symbol
