#include "glueball/base/size.h"

#include "glueball/base/fail.h"
#include "glueball/base/size_observer.h"

namespace glueball {
namespace {

/// Writes the result unless it overflows, and returns whether it does.
bool overflows(SizeOp op, std::int64_t a, std::int64_t b, std::int64_t& result) {
  switch (op) {
    case SizeOp::add:
      return __builtin_add_overflow(a, b, &result);
    case SizeOp::subtract:
      return __builtin_sub_overflow(a, b, &result);
    case SizeOp::multiply:
      return __builtin_mul_overflow(a, b, &result);
    case SizeOp::minimum:
    case SizeOp::maximum:
      result = op == SizeOp::minimum ? std::min(a, b) : std::max(a, b);
      return false;
    case SizeOp::divide:
    case SizeOp::remainder:
      break;
  }
  if (b == 0) {
    fail("cannot divide the size {} by zero", a);
  }
  if (b == -1) {  // The one divisor that can trap.
    return __builtin_mul_overflow(a, op == SizeOp::divide ? -1 : 0, &result);
  }
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  result = op == SizeOp::divide ? a / b - (rounded_up ? 1 : 0) : a % b + (rounded_up ? b : 0);
  return false;
}

bool is_observed(Size a, Size b) {
  return (a.term() != 0 || b.term() != 0) && size_observer != nullptr;
}

}  // namespace

void Size::fix() const { compare_sizes(SizeRelation::equal, *this, value_); }

Size combine_sizes(SizeOp op, Size a, Size b) {
  std::int64_t result = 0;
  if (overflows(op, a.untraced(), b.untraced(), result)) {
    fail("arithmetic on the sizes {} and {} overflows 64 bits", a, b);
  }
  return Size::symbolic(result, is_observed(a, b) ? size_observer->on_combine(op, a, b) : 0);
}

bool compare_sizes(SizeRelation relation, Size a, Size b) {
  const bool is_order = relation == SizeRelation::less || relation == SizeRelation::less_equal;
  const std::int64_t left = a.untraced();
  const std::int64_t right = b.untraced();
  const bool holds = is_order ? left < right || (left == right && relation != SizeRelation::less)
                              : (left == right) == (relation == SizeRelation::equal);
  if (!is_observed(a, b)) {
    return holds;
  }
  if (holds) {
    size_observer->on_assume(relation, a, b);
  } else if (is_order) {
    const bool was_strict = relation == SizeRelation::less;
    size_observer->on_assume(was_strict ? SizeRelation::less_equal : SizeRelation::less, b, a);
  } else {
    size_observer->on_assume(left == right ? SizeRelation::equal : SizeRelation::not_equal, a, b);
  }
  return holds;
}

std::string to_string(Size size) { return std::to_string(size.untraced()); }

std::string to_string(const Shape& shape) {
  Dims dims;
  for (const Size size : shape) {
    dims.push_back(size.untraced());
  }
  return to_string(dims);
}

}  // namespace glueball
