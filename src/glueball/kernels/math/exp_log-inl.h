// Exponentials and logarithms of vectors.

#if defined(GLUEBALL_KERNELS_MATH_EXP_LOG_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_EXP_LOG_INL_H_
#undef GLUEBALL_KERNELS_MATH_EXP_LOG_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_EXP_LOG_INL_H_
#endif

#include <limits>
#include <numbers>
#include <type_traits>

#include "glueball/kernels/math/primitives-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// exp(x) as 2^k (1 + head + tail), where `head` is exact and `tail` is small.
template <class D>
struct ExpParts {
  /// Its lowest bits hold k plus twice the exponent's bias.
  hn::Vec<hn::RebindToUnsigned<D>> power;
  hn::Vec<D> head;
  hn::Vec<D> tail;
};

/// Above this, even half of exp overflows.
template <class D>
inline constexpr double exp_overflow = has_float_lanes<D> ? 90 : 711;

/// Below this, exp rounds to zero.
template <class D>
inline constexpr double exp_underflow = has_float_lanes<D> ? -104 : -746;

/// The parts of exp(x + low), for an `x` not far beyond those limits. `low` is optional.
template <class D, class V, class... Low>
HWY_INLINE ExpParts<D> exp_parts(D d, V x, Low... low) {
  using C = CoefficientsFor<D>;
  const V shifter = constant(d, integer_shifter<D> + 2 * exponent_bias<D>);
  const V shifted = hn::MulAdd((x + ... + low), constant(d, std::numbers::log2e), shifter);
  const V k = shifted - shifter;
  const V head = hn::NegMulAdd(k, hn::Set(d, C::ln2[0]), x);
  const V rest = ((k * hn::Set(d, -C::ln2[1])) + ... + low);
  const V reduced = head + rest;
  const V tail = hn::MulAdd(reduced * reduced, polynomial(d, reduced, C::exp), rest);
  return {bits_of(d, shifted), head, tail};
}

/// 2^k, which must be a normal number.
template <class D>
HWY_INLINE hn::Vec<D> exp_scale(D d, const ExpParts<D>& parts) {
  const auto bias = hn::Set(hn::RebindToUnsigned<D>(), exponent_bias<D>);
  return hn::BitCast(d, hn::ShiftLeft<mantissa_bits<D>>(parts.power - bias));
}

/// The value of `parts`. Applying 2^k in two halves lets it overflow, or underflow gradually.
template <class D>
HWY_INLINE hn::Vec<D> exp_value(D d, const ExpParts<D>& parts) {
  const auto half = hn::ShiftRight<1>(parts.power);
  const auto first = hn::BitCast(d, hn::ShiftLeft<mantissa_bits<D>>(half));
  const auto second = hn::BitCast(d, hn::ShiftLeft<mantissa_bits<D>>(parts.power - half));
  return hn::MulAdd(parts.head + parts.tail, first, first) * second;
}

/// e to the power `x`, or to the unrounded sum of `x` and a small, finite `low`.
template <class D, class V, class... Low>
HWY_INLINE V exp(D d, V x, Low... low) {
  // Many CPUs take a slow path on underflow, which a masked softmax would meet in every row.
  const auto vanishes = x < constant(d, exp_underflow<D>);
  const V bounded = hn::IfThenZeroElse(vanishes, at_most(d, x, exp_overflow<D>));
  return hn::IfThenZeroElse(vanishes, exp_value(d, exp_parts(d, bounded, low...)));
}

/// exp(x) for an `x` that is not positive, in half the instructions: it needs no guard against
/// overflow, and is content with an error of about one ulp.
template <class D, class V>
HWY_INLINE V decay(D d, V x) {
  using C = CoefficientsFor<D>;
  const V one = constant(d, 1);
  const auto vanishes = x < constant(d, exp_underflow<D>);
  const V bounded = hn::IfThenZeroElse(vanishes, x);
  const V shifter = constant(d, integer_shifter<D> + 2 * exponent_bias<D>);
  const V shifted = hn::MulAdd(bounded, constant(d, std::numbers::log2e), shifter);
  const V k = shifted - shifter;
  const V reduced =
      hn::NegMulAdd(k, hn::Set(d, C::ln2[1]), hn::NegMulAdd(k, hn::Set(d, C::ln2[0]), bounded));
  const V slope = hn::MulAdd(polynomial(d, reduced, C::exp), reduced, one);
  const V fraction = hn::MulAdd(slope, reduced, one);
#if HWY_TARGET == HWY_AVX3
  if constexpr (std::is_same_v<V, hn::Vec512<float>>) {
    // One instruction that rounds as the two products below do. Highway 1.0 does not offer it.
    return V{_mm512_maskz_scalef_ps(hn::Not(vanishes).raw, fraction.raw, k.raw)};
  }
#endif
  const auto half = hn::ShiftRight<1>(bits_of(d, shifted));
  const V first = hn::BitCast(d, hn::ShiftLeft<mantissa_bits<D>>(half));
  const V second = hn::BitCast(d, hn::ShiftLeft<mantissa_bits<D>>(bits_of(d, shifted) - half));
  return hn::IfThenZeroElse(vanishes, fraction * first * second);
}

/// exp(x) - 1, accurate near zero.
template <class D, class V>
HWY_INLINE V expm1(D d, V x) {
  const V far = constant(d, 44);  // Beyond it, the smaller of the two terms is lost in rounding.
  const V bounded = hn::IfThenElse(x < hn::Neg(far), hn::Neg(far), at_most(d, x, exp_overflow<D>));
  const ExpParts<D> parts = exp_parts(d, bounded);
  const V scale = exp_scale(d, parts);
  const V near =
      hn::MulAdd(scale, parts.tail, hn::MulAdd(scale, parts.head, scale - constant(d, 1)));
  return hn::IfThenElse(x > far, exp_value(d, parts), hn::CopySign(near, x));
}

/// A positive number as 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
template <class D>
struct LogParts {
  hn::Vec<D> exponent;
  hn::Vec<D> fraction;
};

/// The parts of a positive, finite `x`.
template <class D, class V>
HWY_INLINE LogParts<D> log_parts(D d, V x) {
  const auto subnormal = x < constant(d, std::numeric_limits<hn::TFromD<D>>::min());
  const V normal = hn::IfThenElse(subnormal, x * constant(d, 0x1p60), x);
  // The addition carries into the exponent just where the mantissa reaches sqrt(2).
  const auto one = bits_of(d, constant(d, 1));
  const auto offset = one - bits_of(d, constant(d, std::numbers::sqrt2 / 2));
  const auto biased = hn::ShiftRight<mantissa_bits<D>>(bits_of(d, normal) + offset);
  const V mantissa =
      hn::BitCast(d, bits_of(d, normal) - hn::ShiftLeft<mantissa_bits<D>>(biased) + one);
  const V shifted = hn::Or(hn::BitCast(d, biased), constant(d, integer_shifter<D>));
  const V exponent = shifted - constant(d, integer_shifter<D> + exponent_bias<D>);
  return {exponent - hn::IfThenElseZero(subnormal, constant(d, 60)), mantissa - constant(d, 1)};
}

/// `logarithm` where `x` is positive and finite, and elsewhere what any logarithm of `x` is.
template <class D, class V>
HWY_INLINE V with_log_limits(D d, V x, V logarithm) {
  const V outside = hn::IfThenElse(x == hn::Zero(d), hn::Neg(infinity(d)), hn::NaN(d));
  return hn::IfThenElse(x < infinity(d), hn::IfThenElse(x > hn::Zero(d), logarithm, outside), x);
}

/// The natural logarithm, with an optional small term added before the last roundings.
template <class D, class V, class... Low>
HWY_INLINE V log(D d, V x, Low... low) {
  using C = CoefficientsFor<D>;
  const LogParts<D> parts = log_parts(d, x);
  const V f = parts.fraction;
  // log(1 + f) is 2 atanh(s), and 2s is f - sf, so the rounding of s touches only small terms.
  const V s = f / (f + constant(d, 2));
  const V square = s * s;
  const V excess = hn::NegMulAdd(square, polynomial(d, square, C::log), f);
  const V small = hn::NegMulAdd(s, excess, ((parts.exponent * hn::Set(d, C::ln2[1])) + ... + low));
  return with_log_limits(d, x, hn::MulAdd(parts.exponent, hn::Set(d, C::ln2[0]), f + small));
}

/// log(1 + x), accurate near zero.
template <class D, class V>
HWY_INLINE V log1p(D d, V x) {
  const V sum = x + constant(d, 1);
  const V lost = x - (sum - constant(d, 1));
  return hn::CopySign(log(d, sum, lost / sum), x);
}

/// log(exp(a) + exp(b)), without overflow.
template <class D, class V>
HWY_INLINE V logaddexp(D d, V a, V b) {
  const V larger = hn::IfThenElse(a < b, b, a);
  const Wide<D> gap = exact_sum(d, hn::IfThenElse(a < b, a, b), hn::Neg(larger));
  // Equal infinities have no difference, and a gap that is not finite has no rounding error.
  const V high = hn::IfThenZeroElse(a == b, gap.high);
  const V low = hn::IfThenElseZero(gap.high > constant(d, exp_underflow<D>), gap.low);
  return larger + log1p(d, exp(d, high, low));
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
