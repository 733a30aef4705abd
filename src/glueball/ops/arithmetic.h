#pragma once

#include "glueball/engine/tensor.h"

// Element-wise arithmetic. Operands broadcast and promote as in NumPy. Integers wrap on overflow,
// and their division by zero gives 0.

namespace glueball {

/// `a + b`.
Tensor add(const Operand& a, const Operand& b);
/// `a - b`.
Tensor subtract(const Operand& a, const Operand& b);
/// `a * b`.
Tensor multiply(const Operand& a, const Operand& b);
/// `a / b`. Integers give float32.
Tensor divide(const Operand& a, const Operand& b);
/// `a / b` rounded towards minus infinity.
Tensor floor_divide(const Operand& a, const Operand& b);
/// What `floor_divide` leaves, with the sign of `b`.
Tensor remainder(const Operand& a, const Operand& b);
/// `a` to the power `b`.
Tensor pow(const Operand& a, const Operand& b);
/// The greater, or NaN if either is. A tie shares the gradient equally.
Tensor maximum(const Operand& a, const Operand& b);
/// The lesser, or NaN if either is. A tie shares the gradient equally.
Tensor minimum(const Operand& a, const Operand& b);
/// The magnitude of `a` with the sign of `b`.
Tensor copysign(const Operand& a, const Operand& b);
/// The next value of the dtype after `a`, in the direction of `b`.
Tensor nextafter(const Operand& a, const Operand& b);
/// `x` limited to `[low, high]`; `high` if `low > high`.
Tensor clip(const Tensor& x, const Operand& low, const Operand& high);

/// `-x`.
Tensor negative(const Tensor& x);
/// The magnitude.
Tensor abs(const Tensor& x);
/// -1, 0 or 1, or NaN for NaN.
Tensor sign(const Tensor& x);
/// `x * x`.
Tensor square(const Tensor& x);
/// `1 / x`.
Tensor reciprocal(const Tensor& x);
/// The nearest integer below, in the same dtype.
Tensor floor(const Tensor& x);
/// The nearest integer above, in the same dtype.
Tensor ceil(const Tensor& x);
/// The nearest integer towards zero, in the same dtype.
Tensor trunc(const Tensor& x);
/// The nearest integer, ties to even, in the same dtype.
Tensor round(const Tensor& x);

/// Rebinds `x` to the result, which takes its memory if no other handle shares that. Other handles
/// keep the old value. The result must have the shape and the dtype of `x`.
Tensor& operator+=(Tensor& x, const Operand& y);
Tensor& operator-=(Tensor& x, const Operand& y);
Tensor& operator*=(Tensor& x, const Operand& y);
Tensor& operator/=(Tensor& x, const Operand& y);

}  // namespace glueball
