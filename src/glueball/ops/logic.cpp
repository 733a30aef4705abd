#include "glueball/ops/logic.h"

#include "glueball/ops/creation.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

using namespace elementwise;

// A host integer need not fit the tensor that it is compared with: `bytes < 300` is simply true.
DType comparison_dtype(const Layout& a, const Layout& b) {
  const DType dtype = common_dtype(std::array{&a, &b});
  return is_integer(dtype) && dtype != DType::uint64 && (a.weak || b.weak) ? DType::int64 : dtype;
}

template <Opcode opcode>
struct Comparison {
  static constexpr int inputs = 2;
  static void infer(Call& call) {
    for (int i = 0; i < inputs; ++i) {
      check_fits(call, i, comparison_dtype(call.input(0), call.input(1)));
    }
    call.broadcast_output(DType::boolean);
  }
  static Term emit(Expression& e) {
    const DType dtype = comparison_dtype(*e.layouts()[0], *e.layouts()[1]);
    const Term a = e.input(0, dtype);
    return e(opcode, a, e.input(1, dtype));
  }
};

struct Equal : Comparison<Opcode::equal> {
  static constexpr auto name = "equal";
};

struct NotEqual : Comparison<Opcode::not_equal> {
  static constexpr auto name = "not_equal";
};

struct Less : Comparison<Opcode::less> {
  static constexpr auto name = "less";
};

struct LessEqual : Comparison<Opcode::less_equal> {
  static constexpr auto name = "less_equal";
};

template <Opcode opcode>
struct Classification {
  static constexpr int inputs = 1;
  static void infer(Call& call) { call.broadcast_output(DType::boolean); }
  static Term emit(Expression& e) {
    return e(opcode, e.input(0, std::max(e.raw_input(0).dtype, DType::float32)));
  }
};

struct IsNan : Classification<Opcode::isnan> {
  static constexpr auto name = "isnan";
};

struct IsInf : Classification<Opcode::isinf> {
  static constexpr auto name = "isinf";
};

struct IsFinite : Classification<Opcode::isfinite> {
  static constexpr auto name = "isfinite";
};

struct SignBit : Classification<Opcode::signbit> {
  static constexpr auto name = "signbit";
};

struct Where {
  static constexpr auto name = "where";
  static constexpr int inputs = 3;
  static void infer(Call& call) { call.broadcast_output(infer_dtype(call, Domain::any, 1)); }
  static Term emit(Expression& e) {
    const Term condition = e.input(0, DType::boolean);
    const Term a = e.cast(e.raw_input(1), e.dtype());
    return e(Opcode::select, condition, a, e.cast(e.raw_input(2), e.dtype()));
  }
  static Saves saves(int /*input*/) { return Saves::input(0); }
  static Tensor gradient(const Backward& b, int i) {
    if (i == 0) {
      return {};
    }
    return i == 1 ? where(b.input(0), b.grad(), 0) : where(b.input(0), 0, b.grad());
  }
};

struct BitwiseAnd : Binary<Opcode::bitwise_and, Domain::bits> {
  static constexpr auto name = "bitwise_and";
};

struct BitwiseOr : Binary<Opcode::bitwise_or, Domain::bits> {
  static constexpr auto name = "bitwise_or";
};

struct BitwiseXor : Binary<Opcode::bitwise_xor, Domain::bits> {
  static constexpr auto name = "bitwise_xor";
};

struct BitwiseLeftShift : Binary<Opcode::shift_left, Domain::integer> {
  static constexpr auto name = "bitwise_left_shift";
};

struct BitwiseRightShift : Binary<Opcode::shift_right, Domain::integer> {
  static constexpr auto name = "bitwise_right_shift";
};

struct BitwiseInvert : Unary<Opcode::bitwise_invert, Domain::bits> {
  static constexpr auto name = "bitwise_invert";
};

Tensor truth(const Operand& x) { return astype(x.tensor(), DType::boolean); }

}  // namespace

Tensor equal(const Operand& a, const Operand& b) { return binary<Equal>(a, b); }
Tensor not_equal(const Operand& a, const Operand& b) { return binary<NotEqual>(a, b); }
Tensor less(const Operand& a, const Operand& b) { return binary<Less>(a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return binary<LessEqual>(a, b); }
Tensor greater(const Operand& a, const Operand& b) { return binary<Less>(b, a); }
Tensor greater_equal(const Operand& a, const Operand& b) { return binary<LessEqual>(b, a); }

Tensor isnan(const Tensor& x) { return engine::apply(IsNan{}, x); }
Tensor isinf(const Tensor& x) { return engine::apply(IsInf{}, x); }
Tensor isfinite(const Tensor& x) { return engine::apply(IsFinite{}, x); }
Tensor signbit(const Tensor& x) { return engine::apply(SignBit{}, x); }

Tensor where(const Operand& condition, const Operand& a, const Operand& b) {
  return engine::apply(Where{}, condition.tensor(), a.tensor(), b.tensor());
}

Tensor logical_and(const Operand& a, const Operand& b) { return bitwise_and(truth(a), truth(b)); }
Tensor logical_or(const Operand& a, const Operand& b) { return bitwise_or(truth(a), truth(b)); }
Tensor logical_xor(const Operand& a, const Operand& b) { return bitwise_xor(truth(a), truth(b)); }
Tensor logical_not(const Tensor& x) { return bitwise_invert(truth(x)); }

Tensor bitwise_and(const Operand& a, const Operand& b) { return binary<BitwiseAnd>(a, b); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return binary<BitwiseOr>(a, b); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return binary<BitwiseXor>(a, b); }
Tensor bitwise_invert(const Tensor& x) { return engine::apply(BitwiseInvert{}, x); }

Tensor bitwise_left_shift(const Operand& a, const Operand& b) {
  return binary<BitwiseLeftShift>(a, b);
}

Tensor bitwise_right_shift(const Operand& a, const Operand& b) {
  return binary<BitwiseRightShift>(a, b);
}

engine::OpList logic_ops() {
  return engine::op_list<Equal, NotEqual, Less, LessEqual, IsNan, IsInf, IsFinite, SignBit, Where,
                         BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseLeftShift, BitwiseRightShift,
                         BitwiseInvert>;
}

}  // namespace glueball
