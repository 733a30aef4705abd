#include "glueball/ops/arithmetic.h"

#include "glueball/base/size_observer.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/registry.h"
#include "glueball/ops/size_checks.h"

namespace glueball {
namespace {

using namespace elementwise;

/// As in NumPy, bools add as "or" and multiply as "and".
template <Opcode on_numbers, Opcode on_bools>
struct RingOperation : Promoting<2, Domain::any> {
  static Term emit(Expression& e) {
    const Term a = e.input(0);
    return e(e.dtype() == DType::boolean ? on_bools : on_numbers, a, e.input(1));
  }
};

struct Add : RingOperation<Opcode::add, Opcode::bitwise_or> {
  static constexpr auto name = "add";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad(); }
};

struct Subtract : Binary<Opcode::subtract, Domain::number> {
  static constexpr auto name = "subtract";
  static Tensor gradient(const Backward& b, int i) { return i == 0 ? b.grad() : -b.grad(); }
};

struct Multiply : RingOperation<Opcode::multiply, Opcode::bitwise_and> {
  static constexpr auto name = "multiply";
  static Saves saves(int i) { return Saves::input(1 - i); }
  static Tensor gradient(const Backward& b, int i) { return b.grad() * b.input(1 - i); }
};

struct Divide : Binary<Opcode::divide> {
  static constexpr auto name = "divide";
  static Saves saves(int i) { return i == 0 ? Saves::input(1) : Saves::input(1) | Saves::output(); }
  static Tensor gradient(const Backward& b, int i) {
    const Tensor quotient = b.grad() / b.input(1);
    return i == 0 ? quotient : -quotient * b.output();
  }
};

struct FloorDivide : Binary<Opcode::floor_divide, Domain::number>, Stepwise {
  static constexpr auto name = "floor_divide";
};

struct Remainder : Binary<Opcode::remainder, Domain::number> {
  static constexpr auto name = "remainder";
  static Saves saves(int i) { return i == 0 ? Saves{} : Saves::all_inputs(); }
  static Tensor gradient(const Backward& b, int i) {
    return i == 0 ? b.grad() : -b.grad() * floor_divide(b.input(0), b.input(1));
  }
};

struct Pow : Binary<Opcode::pow, Domain::number>, SavesInputs {
  static constexpr auto name = "pow";
  // The substitutions give the limits at zero, where the formulas would give 0 times infinity.
  static Tensor gradient(const Backward& b, int i) {
    const Tensor base = astype(b.input(0), b.grad().dtype());
    const Tensor exponent = astype(b.input(1), b.grad().dtype());
    if (i == 0) {
      return b.grad() * exponent * pow(where((exponent == 0) & (base == 0), 1, base), exponent - 1);
    }
    return b.grad() * pow(base, exponent) * log(where((base == 0) & (exponent >= 0), 1, base));
  }
};

template <Opcode opcode>
struct Extremum : Binary<opcode, Domain::any>, SavesInputs {
  static Tensor gradient(const Backward& b, int i) {
    const Tensor own = b.input(i);
    const Tensor other = b.input(1 - i);
    const Tensor loses = opcode == Opcode::maximum ? own < other : other < own;
    const Tensor share = where(own == other, b.grad() * 0.5, b.grad());
    return where(loses, 0, share);
  }
};

struct Maximum : Extremum<Opcode::maximum> {
  static constexpr auto name = "maximum";
};

struct Minimum : Extremum<Opcode::minimum> {
  static constexpr auto name = "minimum";
};

struct Clip : Promoting<3, Domain::any>, SavesInputs {
  static constexpr auto name = "clip";
  static Term emit(Expression& e) {
    const Term raised = e(Opcode::maximum, e.input(0), e.input(1));
    return e(Opcode::minimum, raised, e.input(2));
  }
  static Tensor gradient(const Backward& b, int i) {
    const Tensor below = b.input(0) < b.input(1);
    const Tensor above = maximum(b.input(0), b.input(1)) > b.input(2);
    if (i == 0) {
      return where(below | above, 0, b.grad());
    }
    return where(i == 1 ? below & ~above : above, b.grad(), 0);
  }
};

struct CopySign : Binary<Opcode::copysign> {
  static constexpr auto name = "copysign";
  static Saves saves(int /*input*/) { return Saves::input(0) | Saves::output(); }
  static void gradient(Backward& b) {
    if (b.needs(0)) {
      b.set(0, b.grad() * sign(b.input(0)) * sign(b.output()));
    }
  }
};

struct NextAfter : Promoting<2, Domain::floating> {
  static constexpr auto name = "nextafter";
  static Term emit(Expression& e) {
    const Term from = e.input(0);
    const Term towards = e.input(1);
    const Term next = e(Opcode::nextafter, from, towards);
    return is_half(e.dtype()) ? widen_step(e, from, towards, next) : next;
  }
  // Rounding to 16 bits would undo a float32 step. A step of just over half the spacing away from
  // zero rounds to the neighbour on either side, even where the spacing halves at a power of two.
  static Term widen_step(Expression& e, Term from, Term towards, Term next) {
    const bool brain = e.dtype() == DType::bfloat16;
    const Term largest = e.constant(brain ? 0x1.fep127 : 65504);
    const Term magnitude = e(Opcode::abs, from);
    const Term relative =
        e(Opcode::multiply, magnitude, e.constant(brain ? 0x1.01p-8 : 0x1.01p-11));
    const Term step = e(Opcode::maximum, relative, e.constant(brain ? 0x1p-133 : 0x1p-24));
    const Term direction = e(Opcode::subtract, towards, from);
    const Term moved = e(Opcode::add, from, e(Opcode::copysign, step, direction));
    const Term stepped = e(Opcode::select, e(Opcode::isinf, from), largest, moved);
    const Term apart = e(Opcode::less, e.constant(0), e(Opcode::abs, direction));
    return e(Opcode::select, apart, e(Opcode::copysign, stepped, next), next);
  }
  static void gradient(Backward& b) { b.set(0, b.grad()); }
};

struct Negative : Unary<Opcode::negative, Domain::number> {
  static constexpr auto name = "negative";
  static Tensor gradient(const Backward& b, int /*input*/) { return -b.grad(); }
};

struct Abs : Unary<Opcode::abs, Domain::number>, SavesInputs {
  static constexpr auto name = "abs";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * sign(b.input(0)); }
};

struct Sign : Unary<Opcode::sign, Domain::number>, Stepwise {
  static constexpr auto name = "sign";
};

struct Square : Promoting<1, Domain::number>, SavesInputs {
  static constexpr auto name = "square";
  static Term emit(Expression& e) {
    const Term x = e.input(0);
    return e(Opcode::multiply, x, x);
  }
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * (2 * b.input(0)); }
};

template <Opcode opcode>
struct Rounding : Promoting<1, Domain::any>, Stepwise {
  static Term emit(Expression& e) {
    return is_floating(e.dtype()) ? e(opcode, e.input(0)) : e.input(0);
  }
};

struct Floor : Rounding<Opcode::floor> {
  static constexpr auto name = "floor";
};

struct Ceil : Rounding<Opcode::ceil> {
  static constexpr auto name = "ceil";
};

struct Trunc : Rounding<Opcode::trunc> {
  static constexpr auto name = "trunc";
};

struct Round : Rounding<Opcode::round> {
  static constexpr auto name = "round";
};

template <class Definition>
Tensor& compound_assign(Tensor& x, const Operand& y) {
  const Layout& target = engine::layout_of(x);
  const Layout& other = engine::layout_of(y.tensor());
  const bool divides = std::same_as<Definition, Divide>;
  if (common_dtype(std::array{&target, &other}) != target.dtype ||
      (divides && !is_floating(target.dtype))) {
    fail<TypeError>("{}: with {} the result would not stay {}; assign it, or cast first",
                    Definition::name, other.dtype, target.dtype);
  }
  if (broadcast_dims(Definition::name, target.dims, other.dims) != target.dims ||
      (size_observer != nullptr && !stretches_to(y.tensor(), x))) {
    fail("{}: with shape {} the result would not keep the shape {}; assign it instead",
         Definition::name, other.dims, target.dims);
  }
  return engine::update(Definition{}, x, y.tensor());
}

// Whether `exponent` is the host number 2, and leaves the dtype of `base` as it is.
bool squares(const Tensor& base, const Tensor& exponent) {
  const Layout& layout = engine::layout_of(exponent);
  return layout.weak && layout.dims.empty() && is_floating(base.dtype()) &&
         !base.value()->layout.weak &&
         (layout.dtype == DType::int64 ? as_size(exponent) == 2 : exponent.item<double>() == 2);
}

}  // namespace

Tensor add(const Operand& a, const Operand& b) { return binary<Add>(a, b); }
Tensor subtract(const Operand& a, const Operand& b) { return binary<Subtract>(a, b); }
Tensor multiply(const Operand& a, const Operand& b) { return binary<Multiply>(a, b); }
Tensor divide(const Operand& a, const Operand& b) { return binary<Divide>(a, b); }
Tensor floor_divide(const Operand& a, const Operand& b) { return binary<FloorDivide>(a, b); }
Tensor remainder(const Operand& a, const Operand& b) { return binary<Remainder>(a, b); }
Tensor maximum(const Operand& a, const Operand& b) { return binary<Maximum>(a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return binary<Minimum>(a, b); }
Tensor copysign(const Operand& a, const Operand& b) { return binary<CopySign>(a, b); }
Tensor nextafter(const Operand& a, const Operand& b) { return binary<NextAfter>(a, b); }

Tensor pow(const Operand& a, const Operand& b) {
  return squares(a.tensor(), b.tensor()) ? square(a.tensor()) : binary<Pow>(a, b);
}

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  return engine::apply(Clip{}, x, low.tensor(), high.tensor());
}

Tensor negative(const Tensor& x) { return engine::apply(Negative{}, x); }
Tensor abs(const Tensor& x) { return engine::apply(Abs{}, x); }
Tensor sign(const Tensor& x) { return engine::apply(Sign{}, x); }
Tensor square(const Tensor& x) { return engine::apply(Square{}, x); }
Tensor reciprocal(const Tensor& x) { return 1 / x; }
Tensor floor(const Tensor& x) { return engine::apply(Floor{}, x); }
Tensor ceil(const Tensor& x) { return engine::apply(Ceil{}, x); }
Tensor trunc(const Tensor& x) { return engine::apply(Trunc{}, x); }
Tensor round(const Tensor& x) { return engine::apply(Round{}, x); }

Tensor& operator+=(Tensor& x, const Operand& y) { return compound_assign<Add>(x, y); }
Tensor& operator-=(Tensor& x, const Operand& y) { return compound_assign<Subtract>(x, y); }
Tensor& operator*=(Tensor& x, const Operand& y) { return compound_assign<Multiply>(x, y); }
Tensor& operator/=(Tensor& x, const Operand& y) { return compound_assign<Divide>(x, y); }

engine::OpList arithmetic_ops() {
  return engine::op_list<Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Pow, Maximum,
                         Minimum, Clip, CopySign, NextAfter, Negative, Abs, Sign, Square, Floor,
                         Ceil, Trunc, Round>;
}

}  // namespace glueball
