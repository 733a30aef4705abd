#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/arithmetic_loops.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

template <class D>
struct Floating {
  using V = hn::Vec<D>;
  using Flags = Lanes<std::uint8_t, D>;

  static V negative(D /*d*/, V a) { return hn::Neg(a); }
  static V abs(D /*d*/, V a) { return hn::Abs(a); }
  static V add(D /*d*/, V a, V b) { return a + b; }
  static V subtract(D /*d*/, V a, V b) { return a - b; }
  static V multiply(D /*d*/, V a, V b) { return a * b; }
  static V divide(D /*d*/, V a, V b) { return a / b; }
  static V sqrt(D /*d*/, V a) { return hn::Sqrt(a); }
  static V multiply_add(D /*d*/, V a, V b, V c) { return hn::MulAdd(a, b, c); }
  static V copysign(D /*d*/, V a, V b) { return hn::CopySign(a, b); }
  static V relu(D d, V a) { return hn::IfThenZeroElse(a <= hn::Zero(d), a); }
  static V keep_positive(D d, V a, V b) { return hn::IfThenElseZero(b > hn::Zero(d), a); }

  static V sign(D d, V a) {
    const V unit = flip_sign(d, constant(d, 1), a);
    return hn::IfThenElse(hn::Abs(a) > hn::Zero(d), unit, hn::Abs(a));
  }

  // Where Highway emulates these, it loses the sign of a zero result.
  static V floor(D /*d*/, V a) { return hn::CopySign(hn::Floor(a), a); }
  static V ceil(D /*d*/, V a) { return hn::CopySign(hn::Ceil(a), a); }
  static V trunc(D /*d*/, V a) { return hn::CopySign(hn::Trunc(a), a); }
  static V round(D /*d*/, V a) { return hn::CopySign(hn::Round(a), a); }

  // The two choices differ only for a NaN or for zeros. Or keeps the NaN, and the minus sign.
  static V minimum(D /*d*/, V a, V b) {
    return hn::Or(hn::IfThenElse(a < b, a, b), hn::IfThenElse(b < a, b, a));
  }

  static V maximum(D d, V a, V b) {
    const V first = hn::IfThenElse(a > b, a, b);
    const V second = hn::IfThenElse(b > a, b, a);
    return flip_sign(d, hn::Or(first, second), hn::Xor(first, second));
  }

  static Flags equal(D d, V a, V b) { return to_flags(d, a == b); }
  // On some targets Highway's own inequality is false for a NaN.
  static Flags not_equal(D d, V a, V b) { return to_flags(d, hn::Not(a == b)); }
  static Flags less(D d, V a, V b) { return to_flags(d, a < b); }
  static Flags less_equal(D d, V a, V b) { return to_flags(d, a <= b); }
  static Flags isnan(D d, V a) { return not_equal(d, a, a); }
  static Flags isinf(D d, V a) { return equal(d, hn::Abs(a), infinity(d)); }
  static Flags isfinite(D d, V a) { return less(d, hn::Abs(a), infinity(d)); }
  static Flags signbit(D d, V a) { return to_flags(d, has_sign_bit(d, a)); }
};

template <class T>
void add_floating(LoopTable& table) {
  using F = Floating<Tag<T>>;
  constexpr DType dtype = dtype_of<T>();
  table.loop(Opcode::negative, dtype) = vector_loop<F::negative>;
  table.loop(Opcode::abs, dtype) = vector_loop<F::abs>;
  table.loop(Opcode::sign, dtype) = vector_loop<F::sign>;
  table.loop(Opcode::add, dtype) = vector_loop<F::add>;
  table.loop(Opcode::subtract, dtype) = vector_loop<F::subtract>;
  table.loop(Opcode::multiply, dtype) = vector_loop<F::multiply>;
  table.loop(Opcode::maximum, dtype) = vector_loop<F::maximum>;
  table.loop(Opcode::minimum, dtype) = vector_loop<F::minimum>;
  table.loop(Opcode::equal, dtype) = vector_loop<F::equal>;
  table.loop(Opcode::not_equal, dtype) = vector_loop<F::not_equal>;
  table.loop(Opcode::less, dtype) = vector_loop<F::less>;
  table.loop(Opcode::less_equal, dtype) = vector_loop<F::less_equal>;
  table.loop(Opcode::isnan, dtype) = vector_loop<F::isnan>;
  table.loop(Opcode::isinf, dtype) = vector_loop<F::isinf>;
  table.loop(Opcode::isfinite, dtype) = vector_loop<F::isfinite>;
  table.loop(Opcode::signbit, dtype) = vector_loop<F::signbit>;
  table.loop(Opcode::divide, dtype) = vector_loop<F::divide>;
  table.loop(Opcode::sqrt, dtype) = vector_loop<F::sqrt>;
  table.loop(Opcode::multiply_add, dtype) = vector_loop<F::multiply_add>;
  table.loop(Opcode::floor, dtype) = vector_loop<F::floor, Unroll::nothing>;
  table.loop(Opcode::ceil, dtype) = vector_loop<F::ceil, Unroll::nothing>;
  table.loop(Opcode::trunc, dtype) = vector_loop<F::trunc, Unroll::nothing>;
  table.loop(Opcode::round, dtype) = vector_loop<F::round, Unroll::nothing>;
  table.loop(Opcode::copysign, dtype) = vector_loop<F::copysign>;
  table.loop(Opcode::relu, dtype) = vector_loop<F::relu>;
  table.loop(Opcode::keep_positive, dtype) = vector_loop<F::keep_positive>;
}

template <class D>
HWY_INLINE hn::Mask<D> is_false(D d, Lanes<std::uint8_t, D> flags) {
  if constexpr (sizeof(hn::TFromD<D>) == 1) {
    return flags == hn::Zero(d);
  } else if constexpr (sizeof(hn::TFromD<D>) == 8) {
    return hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<std::uint32_t, D>(), flags)) == hn::Zero(d);
  } else {
    return hn::PromoteTo(d, flags) == hn::Zero(d);
  }
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V select(D d, Lanes<std::uint8_t, D> condition, V a, V b) {
  return hn::IfThenElse(is_false(d, condition), b, a);
}

template <class Bits>
void add_select(LoopTable& table) {
  for (const DType dtype : all_dtypes) {
    if (size_of(dtype) == sizeof(Bits)) {
      table.loop(Opcode::select, dtype) = vector_loop<select<Tag<Bits>>>;
    }
  }
}

}  // namespace

void add_arithmetic_loops(LoopTable& table) {
  add_floating<float>(table);
  add_floating<double>(table);
  add_select<std::uint8_t>(table);
  add_select<std::uint16_t>(table);
  add_select<std::uint32_t>(table);
  add_select<std::uint64_t>(table);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
