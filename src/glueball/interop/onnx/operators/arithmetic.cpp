
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/unchanged.h"

namespace glueball::onnx {
namespace {

/// Whether the integer quotient is inexact and negative, where rounding down and towards 0 differ.
Tensor rounds_apart(const Tensor& a, const Tensor& b, const Tensor& rest) {
  return (rest != 0) & ((a < 0) ^ (b < 0));
}

/// C's `/`.
Tensor quotient(const Operand& dividend, const Operand& divisor) {
  const Tensor& a = dividend.tensor();
  const Tensor& b = divisor.tensor();
  if (is_floating(a.dtype()) || is_floating(b.dtype())) {
    return a / b;
  }
  const Tensor down = floor_divide(a, b);
  return is_unsigned(down.dtype()) ? down : where(rounds_apart(a, b, a % b), down + 1, down);
}

/// C's `%` and `fmod`.
Tensor truncated_remainder(const Operand& dividend, const Operand& divisor) {
  const Tensor& a = dividend.tensor();
  const Tensor& b = divisor.tensor();
  if (is_floating(a.dtype())) {
    return copysign(abs(a) % abs(b), a);
  }
  const Tensor rest = a % b;
  return is_unsigned(rest.dtype()) ? rest : where(rounds_apart(a, b, rest), rest - b, rest);
}

void mod_row(Op& op) {
  const Binary floored = remainder;
  define_binary(op, op.flag("fmod", false) ? truncated_remainder : floored);
}

void pow_row(Op& op) {
  op.takes(2);
  op.fixed({1});
  const Tensor known = op.constant(1);
  if (known.defined() && known.rank() == 0 && known.item<double>() == 2) {
    define_unary(op, square);
    return;
  }
  op.run = [](const Call& x) {
    const DType dtype = x[0].dtype();
    // An integer beside a float would be rounded to that float's few digits.
    const bool is_mixed = is_floating(dtype) != is_floating(x[1].dtype());
    return in_dtype(pow(is_mixed ? in_dtype(x[0], DType::float64) : x[0], x[1]), dtype);
  };
}

Tensor fold(const Call& x, Binary combine) {
  Tensor result = unchanged(x[0]);
  for (int i = 1; i < x.size(); ++i) {
    result = combine(result, x[i]);
  }
  return result;
}

void define_fold(Op& op, Binary combine) {
  op.variadic();
  op.run = [=](const Call& x) { return fold(x, combine); };
}

void mean_row(Op& op) {
  op.run = [count = op.variadic()](const Call& x) { return fold(x, add) / count; };
}

void clip_by_attributes(Op& op) {
  const double low = op.real("min", std::numeric_limits<float>::lowest());
  const double high = op.real("max", std::numeric_limits<float>::max());
  op.run = [=](const Call& x) { return clip(x[0], low, high); };
}

void clip_row(Op& op) {
  if (op.opset < 11) {
    clip_by_attributes(op);
    return;
  }
  op.takes(1, 3);
  op.fixed({1, 2});
  op.run = [](const Call& x) {
    if (x.has(1) && x.has(2)) {
      return clip(x[0], as_scalar(x[1]), as_scalar(x[2]));
    }
    if (x.has(1)) {
      return maximum(x[0], as_scalar(x[1]));
    }
    return x.has(2) ? minimum(x[0], as_scalar(x[2])) : unchanged(x[0]);
  };
}

void bit_shift_row(Op& op) {
  op.check(op.has("direction"), "direction", "LEFT or RIGHT");
  const bool left = op.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  define_binary(op, left ? bitwise_left_shift : bitwise_right_shift);
}

void where_row(Op& op) {
  op.takes(3);
  op.run = [](const Call& x) { return where(x[0], x[1], x[2]); };
}

}  // namespace

Rows arithmetic_rows() {
  return {
      {"Add", 7, binary<add>},
      {"And", 7, binary<logical_and>},
      {"BitShift", 11, bit_shift_row},
      {"BitwiseAnd", 18, binary<bitwise_and>},
      {"BitwiseOr", 18, binary<bitwise_or>},
      {"BitwiseXor", 18, binary<bitwise_xor>},
      {"Clip", 6, clip_row},
      {"Div", 7, binary<quotient>},
      {"Equal", 7, binary<equal>},
      {"Greater", 7, binary<greater>},
      {"GreaterOrEqual", 12, binary<greater_equal>},
      {"Less", 7, binary<less>},
      {"LessOrEqual", 12, binary<less_equal>},
      {"Max", 6, [](Op& op) { define_fold(op, maximum); }},
      {"Mean", 6, mean_row},
      {"Min", 6, [](Op& op) { define_fold(op, minimum); }},
      {"Mod", 10, mod_row},
      {"Mul", 7, binary<multiply>},
      {"Or", 7, binary<logical_or>},
      {"Pow", 7, pow_row},
      {"Sub", 7, binary<subtract>},
      {"Sum", 6, [](Op& op) { define_fold(op, add); }},
      {"Where", 9, where_row},
      {"Xor", 7, binary<logical_xor>},
  };
}

}  // namespace glueball::onnx
