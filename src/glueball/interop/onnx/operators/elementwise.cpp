
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/math.h"
#include "glueball/ops/unchanged.h"

namespace glueball::onnx {
namespace {

/// These choose among ways to round to 8-bit floats, which we lack.
void ignore_float8_options(Op& op) { op.ignore({"saturate", "round_mode"}); }

void cast_row(Op& op) {
  ignore_float8_options(op);
  op.run = [to = op.dtype("to")](const Call& x) { return astype(x[0], x.actual(to)); };
}

void cast_like_row(Op& op) {
  ignore_float8_options(op);
  op.takes(2);
  op.run = [](const Call& x) { return astype(x[0], x[1].dtype()); };
}

void is_inf_row(Op& op) {
  const bool negative = op.flag("detect_negative", true);
  const bool positive = op.flag("detect_positive", true);
  op.run = [=](const Call& x) {
    return negative && positive ? isinf(x[0]) : isinf(x[0]) & where(x[0] < 0, negative, positive);
  };
}

/// A graph here has no optional values, so an operand that is given is a plain tensor.
void has_element_row(Op& op) {
  op.takes(0, 1);
  op.run = [](const Call& x) { return asarray(x.has(0)); };
}

Tensor erf_in_dtype(const Tensor& x) { return in_dtype(erf(x), x.dtype()); }

}  // namespace

Rows elementwise_rows() {
  return {
      {"Abs", 6, unary<abs>},
      {"Acos", 7, unary<acos>},
      {"Acosh", 9, unary<acosh>},
      {"Asin", 7, unary<asin>},
      {"Asinh", 9, unary<asinh>},
      {"Atan", 7, unary<atan>},
      {"Atanh", 9, unary<atanh>},
      {"BitwiseNot", 18, unary<bitwise_invert>},
      {"Cast", 6, cast_row},
      {"CastLike", 15, cast_like_row},
      {"Ceil", 6, unary<ceil>},
      {"Cos", 7, unary<cos>},
      {"Cosh", 9, unary<cosh>},
      {"Erf", 9, unary<erf_in_dtype>},
      {"Exp", 6, unary<exp>},
      {"Expm1", 29, unary<expm1>},
      {"Floor", 6, unary<floor>},
      {"Identity", 1, unary<unchanged>},
      {"IsInf", 10, is_inf_row},
      {"IsNaN", 9, unary<isnan>},
      {"Log", 6, unary<log>},
      {"Log1p", 29, unary<log1p>},
      {"Neg", 6, unary<negative>},
      {"Not", 1, unary<logical_not>},
      {"OptionalGetElement", 18, unary<unchanged>},
      {"OptionalHasElement", 18, has_element_row},
      {"Reciprocal", 6, unary<reciprocal>},
      {"Round", 11, unary<round>},
      {"Sign", 9, unary<sign>},
      {"Sin", 7, unary<sin>},
      {"Sinh", 9, unary<sinh>},
      {"Sqrt", 6, unary<sqrt>},
      {"Tan", 7, unary<tan>},
      {"Tanh", 6, unary<tanh>},
  };
}

}  // namespace glueball::onnx
