#pragma once

#include "glueball/engine/tensor.h"

// Element-wise comparisons, selection, and operators on bools and bits.

namespace glueball {

/// `a == b`, as bools.
Tensor equal(const Operand& a, const Operand& b);
/// `a != b`, as bools.
Tensor not_equal(const Operand& a, const Operand& b);
/// `a < b`, as bools.
Tensor less(const Operand& a, const Operand& b);
/// `a <= b`, as bools.
Tensor less_equal(const Operand& a, const Operand& b);
/// `a > b`, as bools.
Tensor greater(const Operand& a, const Operand& b);
/// `a >= b`, as bools.
Tensor greater_equal(const Operand& a, const Operand& b);

/// Whether each element is NaN.
Tensor isnan(const Tensor& x);
/// Whether each element is plus or minus infinity.
Tensor isinf(const Tensor& x);
/// Whether each element is neither infinite nor NaN.
Tensor isfinite(const Tensor& x);
/// Whether each element has its sign bit set, as -0 does.
Tensor signbit(const Tensor& x);

/// `a` where `condition` is nonzero, and `b` elsewhere.
Tensor where(const Operand& condition, const Operand& a, const Operand& b);

/// Whether both are nonzero.
Tensor logical_and(const Operand& a, const Operand& b);
/// Whether either is nonzero.
Tensor logical_or(const Operand& a, const Operand& b);
/// Whether exactly one is nonzero.
Tensor logical_xor(const Operand& a, const Operand& b);
/// Whether each element is zero.
Tensor logical_not(const Tensor& x);

/// `a & b`, for bools and integers.
Tensor bitwise_and(const Operand& a, const Operand& b);
/// `a | b`, for bools and integers.
Tensor bitwise_or(const Operand& a, const Operand& b);
/// `a ^ b`, for bools and integers.
Tensor bitwise_xor(const Operand& a, const Operand& b);
/// `a << b`. A count past the width shifts every bit out.
Tensor bitwise_left_shift(const Operand& a, const Operand& b);
/// `a >> b`, keeping the sign. A count past the width shifts every bit out.
Tensor bitwise_right_shift(const Operand& a, const Operand& b);
/// `~x`, for bools and integers.
Tensor bitwise_invert(const Tensor& x);

}  // namespace glueball
