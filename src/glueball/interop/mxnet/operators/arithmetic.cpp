// Element-wise functions of several tensors, or of a tensor and a number.

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/tensor_rules.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

/// What a function gives. Outside the NumPy family, all give the dtype of the operands.
enum class Result : std::uint8_t { same, real, truth };

/// A function, and its names for two tensors, for a number on the right and for one on the left.
struct Function {
  Tensor (*apply)(const Operand&, const Operand&);
  Result result;
  std::string_view tensors;
  std::string_view number_right;
  std::string_view number_left;
};

/// As in C, integers give the quotient towards zero.
Tensor quotient(const Operand& a, const Operand& b) {
  if (is_floating(a.tensor().dtype()) || is_floating(b.tensor().dtype())) {
    return divide(a, b);
  }
  const Tensor below = floor_divide(a, b);
  return where((below < 0) & (remainder(a, b) != 0), below + 1, below);
}

Tensor modulo(const Operand& a, const Operand& b) { return where(equal(b, 0), 0, remainder(a, b)); }

/// The remainder with the sign of `a`.
Tensor truncated_modulo(const Operand& a, const Operand& b) {
  const Tensor size = modulo(abs(a.tensor()), abs(b.tensor()));
  return where(less(a, 0), -size, size);
}

// A tie gives the whole gradient to `a`, where our own `maximum` and `minimum` share it.
Tensor larger(const Operand& a, const Operand& b) {
  return where(greater_equal(a, b) | not_equal(a, a), a, b);
}

Tensor smaller(const Operand& a, const Operand& b) {
  return where(less_equal(a, b) | not_equal(a, a), a, b);
}

Tensor larger_number(const Operand& a, const Operand& b) {
  return where(greater_equal(a, b) | not_equal(b, b), a, b);
}

Tensor smaller_number(const Operand& a, const Operand& b) {
  return where(less_equal(a, b) | not_equal(b, b), a, b);
}

constexpr auto functions = std::to_array<Function>({
    {add, Result::same,
     "elemwise_add _Plus _plus _add _grad_add broadcast_add broadcast_plus _npi_add",
     "_plus_scalar _PlusScalar _npi_add_scalar"},
    {subtract, Result::same,
     "elemwise_sub _Minus _minus _sub broadcast_sub broadcast_minus _npi_subtract",
     "_minus_scalar _MinusScalar _npi_subtract_scalar",
     "_rminus_scalar _RMinusScalar _npi_rsubtract_scalar"},
    {multiply, Result::same, "elemwise_mul _Mul _mul broadcast_mul _npi_multiply",
     "_mul_scalar _MulScalar _npi_multiply_scalar"},
    {quotient, Result::same, "elemwise_div _Div _div broadcast_div", "_div_scalar _DivScalar",
     "_rdiv_scalar _RDivScalar"},
    {divide, Result::real, "_npi_true_divide", "_npi_true_divide_scalar",
     "_npi_rtrue_divide_scalar"},
    {floor_divide, Result::same, "_npi_floor_divide", "_npi_floor_divide_scalar",
     "_npi_rfloor_divide_scalar"},
    {modulo, Result::same, "_mod _Mod broadcast_mod _npi_mod",
     "_mod_scalar _ModScalar _npi_mod_scalar", "_rmod_scalar _RModScalar _npi_rmod_scalar"},
    {truncated_modulo, Result::same, "_npi_fmod", "_npi_fmod_scalar", "_npi_rfmod_scalar"},
    {pow, Result::same, "_power _Power broadcast_power _npi_power",
     "_power_scalar _PowerScalar _npi_power_scalar",
     "_rpower_scalar _RPowerScalar _npi_rpower_scalar"},
    {larger, Result::same, "_maximum _Maximum broadcast_maximum _npi_maximum",
     "_maximum_scalar _MaximumScalar _npi_maximum_scalar"},
    {smaller, Result::same, "_minimum _Minimum broadcast_minimum _npi_minimum",
     "_minimum_scalar _MinimumScalar _npi_minimum_scalar"},
    {larger_number, Result::same, "_npi_fmax", "_npi_fmax_scalar"},
    {smaller_number, Result::same, "_npi_fmin", "_npi_fmin_scalar"},
    {hypot, Result::same, "_hypot _Hypot broadcast_hypot _npi_hypot",
     "_hypot_scalar _HypotScalar _npi_hypot_scalar"},
    {atan2, Result::real, "_npi_arctan2", "_npi_arctan2_scalar", "_npi_rarctan2_scalar"},
    {copysign, Result::same, "_npi_copysign", "_npi_copysign_scalar", "_npi_rcopysign_scalar"},
    {logaddexp, Result::real, "_npi_logaddexp", "_npi_logaddexp_scalar"},
    {bitwise_and, Result::same, "_npi_bitwise_and", "_npi_bitwise_and_scalar"},
    {bitwise_or, Result::same, "_npi_bitwise_or", "_npi_bitwise_or_scalar"},
    {bitwise_xor, Result::same, "_npi_bitwise_xor", "_npi_bitwise_xor_scalar"},
    {equal, Result::truth, "_equal _Equal broadcast_equal _npi_equal",
     "_equal_scalar _EqualScalar _npi_equal_scalar"},
    {not_equal, Result::truth, "_not_equal _Not_Equal broadcast_not_equal _npi_not_equal",
     "_not_equal_scalar _NotEqualScalar _npi_not_equal_scalar"},
    {greater, Result::truth, "_greater _Greater broadcast_greater _npi_greater",
     "_greater_scalar _GreaterScalar _npi_greater_scalar"},
    {greater_equal, Result::truth,
     "_greater_equal _Greater_Equal broadcast_greater_equal _npi_greater_equal",
     "_greater_equal_scalar _GreaterEqualScalar _npi_greater_equal_scalar"},
    {less, Result::truth, "_lesser _Lesser broadcast_lesser _npi_less",
     "_lesser_scalar _LesserScalar _npi_less_scalar"},
    {less_equal, Result::truth,
     "_lesser_equal _Lesser_Equal broadcast_lesser_equal _npi_less_equal",
     "_lesser_equal_scalar _LesserEqualScalar _npi_less_equal_scalar"},
    {logical_and, Result::truth, "_logical_and _Logical_And broadcast_logical_and _npi_logical_and",
     "_logical_and_scalar _LogicalAndScalar _npi_logical_and_scalar"},
    {logical_or, Result::truth, "_logical_or _Logical_Or broadcast_logical_or _npi_logical_or",
     "_logical_or_scalar _LogicalOrScalar _npi_logical_or_scalar"},
    {logical_xor, Result::truth, "_logical_xor _Logical_Xor broadcast_logical_xor _npi_logical_xor",
     "_logical_xor_scalar _LogicalXorScalar _npi_logical_xor_scalar"},
});

/// The dtype of the result, for operands that have been brought to `common`.
DType result_dtype(Result result, DType common) {
  if (result == Result::truth) {
    return DType::boolean;
  }
  return result == Result::real ? real_dtype(common) : common;
}

/// Gives each operand of no known shape that of another, or that of the output. It requires no more
/// than that, because a size that `_zeros` left open is 1 here, and broadcasts.
void share_shapes(ShapeInference& shapes) {
  std::optional<Dims> known = shapes.get(output());
  for (int i = 0; i < shapes.operand_count() && !known; ++i) {
    known = shapes.get(operand(i));
  }
  for (int i = 0; i < shapes.operand_count() && known; ++i) {
    if (!shapes.get(operand(i))) {
      shapes.require(operand(i), *known);
    }
  }
}

void check_ranks(std::string_view who, const Tensor& a, const Tensor& b) {
  if (a.rank() != b.rank() && a.rank() != 0 && b.rank() != 0) {
    fail("{}: takes tensors of one shape, but got {} and {}", who, a.shape(), b.shape());
  }
}

void promoting_types(TypeInference& types, Result result) {
  const std::optional<DType> a = types.get(operand(0));
  const std::optional<DType> b = types.get(operand(1));
  if (a && b) {
    types.require(output(), result_dtype(result, promote_types(*a, *b)));
  } else {
    promotes(types, operand(0), operand(1));
  }
}

void of_tensors(Op& op, const Function& function) {
  const Result result = is_numpy(op) ? function.result : Result::same;
  const bool broadcasts = is_numpy(op) || op.name.starts_with("broadcast");
  op.inputs = {"lhs", "rhs"};
  if (is_numpy(op)) {
    op.types = [=](TypeInference& types) { promoting_types(types, result); };
  }
  if (!broadcasts) {
    op.shapes = share_shapes;
  }
  op.run = [=, name = op.name, apply = function.apply](const Call& x) {
    if (!broadcasts) {
      check_ranks(name, x[0], x[1]);
    }
    const DType common = promote_types(x[0].dtype(), x[1].dtype());
    return in_dtype(apply(x[0], x[1]), result_dtype(result, common));
  };
}

/// The dtype that a tensor of `dtype` and a number are brought to.
DType with_number(DType dtype, bool is_whole, Result result) {
  if (is_floating(dtype) || result == Result::real) {
    return real_dtype(dtype);
  }
  if (!is_whole) {
    return DType::float64;
  }
  return dtype == DType::boolean ? DType::int64 : dtype;
}

void of_tensor_and_number(Op& op, const Function& function, bool number_first) {
  const Result result = is_numpy(op) ? function.result : Result::same;
  const double number = op.real("scalar", 1);
  const bool is_whole = op.flag("is_int", true);
  op.settings = fmt::format("{}", number);
  op.shapes = keeps_shape;
  op.types = [=](TypeInference& types) {
    const std::optional<DType> given = types.get(operand(0));
    const std::optional<DType> wanted = types.get(output());
    if (given) {
      types.require(output(), result_dtype(result, with_number(*given, is_whole, result)));
    } else if (wanted && is_floating(*wanted)) {
      flows_back(types, *wanted, with_number(DType::int32, is_whole, result));
    }
  };
  op.run = [=, apply = function.apply](const Call& x) {
    const DType common = with_number(x[0].dtype(), is_whole, result);
    const Tensor tensor = in_dtype(x[0], common);
    const Tensor other = is_floating(common)
                             ? Operand(number).tensor()
                             : in_dtype(astype(asarray(number), DType::int64), common);
    return in_dtype(number_first ? apply(other, tensor) : apply(tensor, other),
                    result_dtype(result, common));
  };
}

void add_n(Op& op) {
  op.variadic();
  op.shapes = share_shapes;
  op.run = [](const Call& x) {
    Tensor total = x[0];
    for (int i = 1; i < x.size(); ++i) {
      check_ranks("add_n", total, x[i]);
      total = total + x[i];
    }
    return total;
  };
}

void where_row(Op& op) {
  op.inputs = {"condition", "x", "y"};
  op.types = [](TypeInference& types) { types.same({operand(1), operand(2), output()}); };
  op.run = [](const Call& x) {
    // A vector chooses along the first axis.
    Tensor condition = x[0];
    while (x[0].rank() == 1 && condition.rank() < x[1].rank()) {
      condition = expand_dims(condition, -1);
    }
    return where(condition, x[1], x[2]);
  };
}

void numpy_where(Op& op) {
  op.inputs = {"condition", "x", "y"};
  op.types = [](TypeInference& types) { promotes(types, operand(1), operand(2)); };
  op.run = [](const Call& x) { return where(x[0], x[1], x[2]); };
}

void where_number(Op& op) {
  const double number = op.real("scalar", 0);
  const bool number_first = op.name == "_npi_where_lscalar";
  op.inputs = {"condition", "x"};
  op.types = [](TypeInference& types) { types.same({operand(1), output()}); };
  op.run = [=](const Call& x) {
    const Tensor other = astype(asarray(number), x[1].dtype());
    return number_first ? where(x[0], other, x[1]) : where(x[0], x[1], other);
  };
}

void where_numbers(Op& op) {
  const double yes = op.real("x", 0);
  const double no = op.real("y", 0);
  op.inputs = {"condition"};
  gives_dtype(op, DType::float32);
  op.run = [=](const Call& x) { return where(x[0], full({}, yes, x.actual(DType::float32)), no); };
}

}  // namespace

Rows arithmetic_rows() {
  Rows rows = {
      {"add_n ElementWiseSum _npx_add_n", add_n},
      {"where", where_row},
      {"_npi_where", numpy_where},
      {"_npi_where_lscalar _npi_where_rscalar", where_number},
      {"_npi_where_scalar2", where_numbers},
  };
  for (const Function& function : functions) {
    rows.emplace_back(function.tensors, [&function](Op& op) { of_tensors(op, function); });
    rows.emplace_back(function.number_right,
                      [&function](Op& op) { of_tensor_and_number(op, function, false); });
    if (!function.number_left.empty()) {
      rows.emplace_back(function.number_left,
                        [&function](Op& op) { of_tensor_and_number(op, function, true); });
    }
  }
  return rows;
}

}  // namespace glueball::mxnet
