#include "bindings/define.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/composites.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/math.h"
#include "glueball/ops/unchanged.h"

namespace glueball::python {
namespace {

struct Unary {
  const char* name;
  Tensor (*function)(const Tensor&);
  const char* doc;
};

struct Binary {
  const char* name;
  Tensor (*function)(const Operand&, const Operand&);
  const char* doc;
};

constexpr std::initializer_list<Unary> unary_methods = {
    {"abs", abs, "The magnitude."},
    {"exp", exp, "e to the power `x`."},
    {"log", log, "The natural logarithm."},
    {"relu", relu, "`maximum(x, 0)`. The gradient at 0 is 0."},
    {"round", round, "The nearest integer, ties to even, in the same dtype."},
    {"sigmoid", sigmoid, "`1 / (1 + exp(-x))`."},
    {"sqrt", sqrt, "The square root."},
    {"square", square, "`x * x`."},
    {"tanh", tanh, "The hyperbolic tangent."},
};

constexpr std::initializer_list<Unary> unary_functions = {
    {"acos", acos, "The inverse cosine."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"asin", asin, "The inverse sine."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"bitwise_invert", bitwise_invert, "`~x`, for bools and integers."},
    {"ceil", ceil, "The nearest integer above, in the same dtype."},
    {"conj", conj, "The complex conjugate, which is `x`: no dtype is complex."},
    {"cos", cos, "The cosine of radians."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function."},
    {"erfc", erfc, "`1 - erf(x)`, accurate for large `x`."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near zero."},
    {"floor", floor, "The nearest integer below, in the same dtype."},
    {"gelu", gelu, "`x` times the standard normal distribution function at `x`."},
    {"gelu_tanh", gelu_tanh, "GELU by the tanh approximation, as in GPT-2 and BERT."},
    {"hard_sigmoid", hard_sigmoid, "`clip(x / 6 + 0.5, 0, 1)`."},
    {"hard_swish", hard_swish, "`x * hard_sigmoid(x)`."},
    {"isfinite", isfinite, "Whether each element is neither infinite nor NaN."},
    {"isinf", isinf, "Whether each element is plus or minus infinity."},
    {"isnan", isnan, "Whether each element is NaN."},
    {"log10", log10, "The logarithm to base 10."},
    {"log1p", log1p, "`log(1 + x)`, accurate near zero."},
    {"log2", log2, "The logarithm to base 2."},
    {"log_sigmoid", log_sigmoid, "`log(sigmoid(x))` without overflow."},
    {"logical_not", logical_not, "Whether each element is zero."},
    {"mish", mish, "`x * tanh(softplus(x))`."},
    {"negative", negative, "`-x`."},
    {"positive", positive, "`+x`, which is `x`."},
    {"real", real, "The real part, which is `x`: no dtype is complex."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"selu", selu, "ELU with the scale and the alpha that keep a mean of 0 and a variance of 1."},
    {"sign", sign, "-1, 0 or 1, or NaN for NaN."},
    {"signbit", signbit, "Whether each element has its sign bit set, as -0 does."},
    {"silu", silu, "`x * sigmoid(x)`, also called Swish."},
    {"sin", sin, "The sine of radians."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"softplus", softplus, "`log(1 + exp(x))` without overflow."},
    {"softsign", softsign, "`x / (1 + abs(x))`."},
    {"tan", tan, "The tangent of radians."},
    {"trunc", trunc, "The nearest integer towards zero, in the same dtype."},
};

constexpr std::initializer_list<Binary> binary_functions = {
    {"add", add, "`x1 + x2`. Integers wrap."},
    {"atan2", atan2, "The angle of the point whose ordinate is `x1` and whose abscissa is `x2`."},
    {"bitwise_and", bitwise_and, "`x1 & x2`, for bools and integers."},
    {"bitwise_left_shift", bitwise_left_shift, "`x1 << x2`. A count past the width gives 0."},
    {"bitwise_or", bitwise_or, "`x1 | x2`, for bools and integers."},
    {"bitwise_right_shift", bitwise_right_shift, "`x1 >> x2`, keeping the sign."},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`, for bools and integers."},
    {"copysign", copysign, "The magnitude of `x1` with the sign of `x2`."},
    {"divide", divide, "`x1 / x2`. Integers give float32."},
    {"equal", equal, "`x1 == x2`, as bools."},
    {"floor_divide", floor_divide, "`x1 // x2`. An integer divided by zero gives 0."},
    {"greater", greater, "`x1 > x2`, as bools."},
    {"greater_equal", greater_equal, "`x1 >= x2`, as bools."},
    {"hypot", hypot, "`sqrt(x1 * x1 + x2 * x2)` without overflow."},
    {"less", less, "`x1 < x2`, as bools."},
    {"less_equal", less_equal, "`x1 <= x2`, as bools."},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))` without overflow."},
    {"logical_and", logical_and, "Whether both are nonzero."},
    {"logical_or", logical_or, "Whether either is nonzero."},
    {"logical_xor", logical_xor, "Whether exactly one is nonzero."},
    {"maximum", maximum, "The greater, or NaN if either is. A tie shares the gradient equally."},
    {"minimum", minimum, "The lesser, or NaN if either is. A tie shares the gradient equally."},
    {"multiply", multiply, "`x1 * x2`. Integers wrap."},
    {"nextafter", nextafter, "The next value of the dtype after `x1`, in the direction of `x2`."},
    {"not_equal", not_equal, "`x1 != x2`, as bools."},
    {"pow", pow, "`x1 ** x2`."},
    {"remainder", remainder, "`x1 % x2`, which has the sign of `x2`."},
    {"subtract", subtract, "`x1 - x2`. Integers wrap."},
};

Tensor clip_between(const Tensor& x, const OptionalOperand& low, const OptionalOperand& high) {
  if (low.tensor.defined() && high.tensor.defined()) {
    return clip(x, low.tensor, high.tensor);
  }
  if (low.tensor.defined()) {
    return maximum(x, low.tensor);
  }
  return high.tensor.defined() ? minimum(x, high.tensor) : unchanged(x);
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const Unary& row : unary_methods) {
    define_with_method(module, row.name, row.doc, row.function);
  }
  for (const Unary& row : unary_functions) {
    define(module, row.name, row.doc, row.function, "x"_a);
  }
  for (const Binary& row : binary_functions) {
    define(module, row.name, row.doc, row.function, "x1"_a, "x2"_a);
  }
  define_with_method(module, "clip", "`x` limited to `[min, max]`; `max` if `min > max`.",
                     clip_between, "min"_a = nb::none(), "max"_a = nb::none());
  define(module, "where", "`x1` where `condition` is nonzero, and `x2` elsewhere.", where,
         "condition"_a, "x1"_a, "x2"_a);
  define(module, "leaky_relu", "`x` where it is positive, and `slope * x` elsewhere.", leaky_relu,
         "x"_a, "slope"_a = 0.01);
  define(module, "elu", "`x` where it is positive, and `alpha * expm1(x)` elsewhere.", elu, "x"_a,
         "alpha"_a = 1.0);
}

}  // namespace glueball::python
