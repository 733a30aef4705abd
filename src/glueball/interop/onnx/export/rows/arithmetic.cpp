#include "glueball/engine/value.h"
#include "glueball/interop/onnx/export/table.h"
#include "glueball/ops/dtypes.h"

namespace glueball::onnx::exporting {
namespace {

/// The inputs of `s` from `first` on, promoted to `common` and then held in `working`.
Wires operands(Builder& b, const Step& s, DType working, DType common, std::size_t first = 0) {
  Wires wires;
  for (std::size_t i = first; i < s.inputs.size(); ++i) {
    // Only a 16-bit float can round what is promoted to it.
    wires.push_back(b.cast(is_half(common) ? b.cast(s[i], common) : Wire(s[i]), working));
  }
  return wires;
}

/// All of them, promoted to the dtype of the result.
Wires operands(Builder& b, const Step& s, DType working) {
  return operands(b, s, working, s.dtype());
}

/// The operator `op`, or for bools `on_bools`, on operands of the dtype that `working` gives.
Writer plain(const char* op, DType (*working)(DType) = wrapping_dtype,
             const char* on_bools = nullptr) {
  return [=](Builder& b, const Step& s) -> Wires {
    if (s.dtype() == DType::boolean && on_bools != nullptr) {
      return {b.add(on_bools, operands(b, s, DType::boolean))};
    }
    return {b.add(op, operands(b, s, working(s.dtype())))};
  };
}

/// The operand that an integer sum or product leaves as it is, as those within `arange` do.
const Value* beside(const Step& s, double neutral) {
  for (int i = 0; i < 2 && is_integer(s.dtype()); ++i) {
    if (s[i].is_number(neutral)) {
      return &s[1 - i];
    }
  }
  return nullptr;
}

Wires add_row(Builder& b, const Step& s) {
  if (const Value* same = beside(s, 0)) {
    return {*same};
  }
  const std::optional<Wire> whole = product_with_bias(b, s);
  return whole ? Wires{*whole} : plain("Add", wrapping_dtype, "Or")(b, s);
}

Wires multiply_row(Builder& b, const Step& s) {
  if (const Value* same = beside(s, 1)) {
    return {*same};
  }
  const std::optional<Wire> whole = norm_with_weights(b, s);
  return whole ? Wires{*whole} : plain("Mul", wrapping_dtype, "And")(b, s);
}

Wires multiply_add_row(Builder& b, const Step& s) {
  if (const std::optional<Wire> whole = norm_with_weights(b, s)) {
    return {*whole};
  }
  const Wires x = operands(b, s, compute_dtype(s.dtype()));
  return {b.add("Add", {b.add("Mul", {x[0], x[1]}), x[2]})};
}

Wires square_row(Builder& b, const Step& s) {
  const Wire x = b.cast(s[0], wrapping_dtype(s.dtype()));
  return {b.add("Mul", {x, x})};
}

/// An integer divisor with 1 in the place of 0, at which a runtime may crash.
Wire safe_divisor(Builder& b, const Step& s, const Wire& divisor) {
  if (s[1].is_number() && !s[1].is_number(0)) {
    return divisor;
  }
  const Wire is_zero = b.add("Equal", {divisor, b.number(0, divisor.dtype)});
  return b.add("Add", {divisor, b.cast(is_zero, divisor.dtype)});
}

/// The remainder of floats as C has it, which is the only one in ONNX.
struct Truncated {
  Wire rest;
  /// Whether its sign is not the divisor's, so that rounding down goes one step further.
  Wire is_opposed;
};

Truncated truncated(Builder& b, const Wires& x) {
  const Wire rest = b.add("Mod", x, {{"fmod", 1}});
  const Wire signs = b.add("Mul", {b.add("Sign", {rest}), b.add("Sign", {x[1]})});
  return {rest, b.add("Less", {signs, b.number(0, rest.dtype)})};
}

Wires remainder_row(Builder& b, const Step& s) {
  const Wires x = operands(b, s, working_dtype(compute_dtype(s.dtype())));
  if (!is_floating(s.dtype())) {
    return {b.add("Mod", {x[0], safe_divisor(b, s, x[1])})};
  }
  const auto [rest, is_opposed] = truncated(b, x);
  return {b.add("Where", {is_opposed, b.add("Add", {rest, x[1]}), rest})};
}

Wires floor_divide_row(Builder& b, const Step& s) {
  const Wires x = operands(b, s, working_dtype(compute_dtype(s.dtype())));
  const Wire zero = b.number(0, x[0].dtype);
  const bool floats = is_floating(s.dtype());
  Wire quotient;
  if (floats) {
    const auto [rest, is_opposed] = truncated(b, x);
    const Wire whole = b.add("Round", {b.add("Div", {b.add("Sub", {x[0], rest}), x[1]})});
    quotient = b.add("Sub", {whole, b.cast(is_opposed, whole.dtype)});
  } else {
    const Wire divisor = safe_divisor(b, s, x[1]);
    quotient = b.add("Div", {b.add("Sub", {x[0], b.add("Mod", {x[0], divisor})}), divisor});
  }
  if (s[1].is_number() && !s[1].is_number(0)) {
    return {quotient};
  }
  return {
      b.add("Where", {b.add("Equal", {x[1], zero}), floats ? b.add("Div", x) : zero, quotient})};
}

Wires clip_row(Builder& b, const Step& s) {
  const Wires x = operands(b, s, working_dtype(s.dtype()));
  if (s[1].rank() == 0 && s[2].rank() == 0) {
    return {b.add("Clip", x)};
  }
  return {b.add("Min", {b.add("Max", {x[0], x[1]}), x[2]})};
}

Wires relu_row(Builder& b, const Step& s) {
  const Wire x = b.cast(s[0], working_dtype(s.dtype()));
  return {is_floating(x.dtype) ? b.add("Relu", {x}) : b.add("Max", {x, b.number(0, x.dtype)})};
}

Writer rounding(const char* op) {
  return [=](Builder& b, const Step& s) {
    return is_floating(s.dtype()) ? plain(op)(b, s) : Wires{s[0]};
  };
}

Writer comparison(const char* op, bool negated = false) {
  return [=](Builder& b, const Step& s) -> Wires {
    DType dtype = result_type(s[0].example, s[1].example);
    // A host integer need not fit the tensor beside it.
    if (is_integer(dtype) && dtype != DType::uint64 &&
        (engine::layout_of(s[0].example).weak || engine::layout_of(s[1].example).weak)) {
      dtype = DType::int64;
    }
    const Wire result = b.add(op, operands(b, s, working_dtype(dtype), dtype));
    return {negated ? b.add("Not", {result}) : result};
  };
}

Writer classification(const char* op) {
  return [=](Builder& b, const Step& s) -> Wires {
    return {b.add(op, {b.cast(s[0], std::max(s[0].dtype, DType::float32))})};
  };
}

/// Whether `slope` broadcasts to `x` in every run.
bool stretches_to(const Value& slope, const Value& x) {
  const int offset = x.rank() - slope.rank();
  for (int axis = 0; axis < slope.rank() && offset >= 0; ++axis) {
    if (!slope.has_size(axis, 1) &&
        !(slope.is_fixed(axis) && x.has_size(offset + axis, slope.extents[axis].value))) {
      return false;
    }
  }
  return offset >= 0;
}

/// The slope, if `s` is `where(x > 0, x, x * slope)`.
const Value* leak_of(const Step& s) {
  const Step* test = s[0].made_by("less");
  const Step* product = s[2].made_by("multiply");
  const bool matches = test != nullptr && product != nullptr && (*test)[0].is_number(0) &&
                       (*test)[1].name == s[1].name && (*product)[0].name == s[1].name &&
                       stretches_to((*product)[1], s[1]);
  return matches ? &(*product)[1] : nullptr;
}

Wires where_row(Builder& b, const Step& s) {
  const DType dtype = wrapping_dtype(s.dtype());
  // ONNX keeps the slope of `LeakyRelu` as a float32.
  if (const Value* slope = leak_of(s); slope && is_floating(dtype) && dtype != DType::float64) {
    const Wire x = b.cast(s[1], dtype);
    return {slope->is_number() ? b.add("LeakyRelu", {x}, {{"alpha", slope->example.item<double>()}})
                               : b.add("PRelu", {x, b.cast(*slope, dtype)})};
  }
  const Wires sides = operands(b, s, dtype, s.dtype(), 1);
  return {b.add("Where", {b.cast(s[0], DType::boolean), sides[0], sides[1]})};
}

// `BitShift` takes only unsigned integers, and counts below their width.
Writer shift(bool left) {
  return [=](Builder& b, const Step& s) -> Wires {
    const Wires x = operands(b, s, DType::int64);
    const Wire zero = b.number(0);
    // A negative number goes right as its complement does.
    const Wire sign = left || is_unsigned(s.dtype())
                          ? zero
                          : b.add("Neg", {b.cast(b.add("Less", {x[0], zero}), DType::int64)});
    const Wire bits = b.cast(b.add("BitwiseXor", {x[0], sign}), DType::uint64);
    const Wire count = b.add("BitwiseAnd", {x[1], b.number(63)});
    const Wire moved = b.add("BitShift", {bits, b.cast(count, DType::uint64)},
                             {{"direction", left ? "LEFT" : "RIGHT"}});
    const Wire in_range = b.add("Equal", {count, x[1]});
    return {
        b.add("BitwiseXor", {b.add("Where", {in_range, b.cast(moved, DType::int64), zero}), sign})};
  };
}

}  // namespace

Rows arithmetic_rows() {
  return {
      {"abs", plain("Abs", working_dtype)},
      {"acos", plain("Acos")},
      {"acosh", plain("Acosh")},
      {"add", add_row},
      {"asin", plain("Asin")},
      {"asinh", plain("Asinh")},
      {"atan", plain("Atan")},
      {"atanh", plain("Atanh")},
      {"bitwise_and", plain("BitwiseAnd", wrapping_dtype, "And")},
      {"bitwise_invert", plain("BitwiseNot", wrapping_dtype, "Not")},
      {"bitwise_left_shift", shift(/*left=*/true)},
      {"bitwise_or", plain("BitwiseOr", wrapping_dtype, "Or")},
      {"bitwise_right_shift", shift(/*left=*/false)},
      {"bitwise_xor", plain("BitwiseXor", wrapping_dtype, "Xor")},
      {"ceil", rounding("Ceil")},
      {"clip", clip_row},
      {"cos", plain("Cos")},
      {"cosh", plain("Cosh")},
      {"divide", plain("Div")},
      {"equal", comparison("Equal")},
      {"erf", plain("Erf")},
      {"exp", plain("Exp")},
      {"floor", rounding("Floor")},
      {"floor_divide", floor_divide_row},
      {"isinf", classification("IsInf")},
      {"isnan", classification("IsNaN")},
      {"less", comparison("Less")},
      {"less_equal", comparison("LessOrEqual")},
      {"log", plain("Log")},
      {"maximum", plain("Max", working_dtype, "Or")},
      {"minimum", plain("Min", working_dtype, "And")},
      {"multiply", multiply_row},
      {"multiply_add", multiply_add_row},
      {"negative", plain("Neg")},
      {"nextafter", refused("needs the bits of a float")},
      {"not_equal", comparison("Equal", /*negated=*/true)},
      {"pow", plain("Pow")},
      {"relu", relu_row},
      {"remainder", remainder_row},
      {"round", rounding("Round")},
      {"sigmoid", plain("Sigmoid")},
      {"sign", plain("Sign", working_dtype)},
      {"sin", plain("Sin")},
      {"sinh", plain("Sinh")},
      {"sqrt", plain("Sqrt")},
      {"square", square_row},
      {"subtract", plain("Sub")},
      {"tan", plain("Tan")},
      {"tanh", plain("Tanh")},
      {"where", where_row},
  };
}

}  // namespace glueball::onnx::exporting
