#pragma once

#include "glueball/engine/tensor.h"

// Element-wise functions of real numbers. Bools and integers give float32.

namespace glueball {

/// The square root.
Tensor sqrt(const Tensor& x);
/// e to the power `x`.
Tensor exp(const Tensor& x);
/// `exp(x) - 1`, accurate near zero.
Tensor expm1(const Tensor& x);
/// The natural logarithm.
Tensor log(const Tensor& x);
/// `log(1 + x)`, accurate near zero.
Tensor log1p(const Tensor& x);
/// The logarithm to base 2.
Tensor log2(const Tensor& x);
/// The logarithm to base 10.
Tensor log10(const Tensor& x);
/// The error function.
Tensor erf(const Tensor& x);
/// `1 - erf(x)`, accurate for large `x`.
Tensor erfc(const Tensor& x);
/// `log(exp(a) + exp(b))` without overflow.
Tensor logaddexp(const Operand& a, const Operand& b);

/// The sine of radians.
Tensor sin(const Tensor& x);
/// The cosine of radians.
Tensor cos(const Tensor& x);
/// The tangent of radians.
Tensor tan(const Tensor& x);
/// The inverse sine.
Tensor asin(const Tensor& x);
/// The inverse cosine.
Tensor acos(const Tensor& x);
/// The inverse tangent.
Tensor atan(const Tensor& x);
/// The hyperbolic sine.
Tensor sinh(const Tensor& x);
/// The hyperbolic cosine.
Tensor cosh(const Tensor& x);
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x);
/// The inverse hyperbolic sine.
Tensor asinh(const Tensor& x);
/// The inverse hyperbolic cosine.
Tensor acosh(const Tensor& x);
/// The inverse hyperbolic tangent.
Tensor atanh(const Tensor& x);
/// The angle of the point whose ordinate is `a` and whose abscissa is `b`.
Tensor atan2(const Operand& a, const Operand& b);
/// `sqrt(a * a + b * b)` without overflow.
Tensor hypot(const Operand& a, const Operand& b);

}  // namespace glueball
