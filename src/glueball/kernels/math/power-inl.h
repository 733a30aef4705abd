// Powers, hypotenuses and logarithms to other bases, of vectors. Floats are computed as doubles.

#if defined(GLUEBALL_KERNELS_MATH_POWER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_POWER_INL_H_
#undef GLUEBALL_KERNELS_MATH_POWER_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_POWER_INL_H_
#endif

#include <numbers>

#include "glueball/kernels/math/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

namespace power {

using C = Coefficients<double>;

// The logarithm to about 68 bits, since pow magnifies its error by up to 2^10.
template <class D, class V>
HWY_INLINE Wide<D> wide_log(D d, V x) {
  const LogParts<D> parts = log_parts(d, x);
  const Wide<D> s = wide_quotient(d, {parts.fraction, hn::Zero(d)},
                                  ordered_sum(d, constant(d, 2), parts.fraction));
  const Wide<D> square = wide_product(d, s, s);
  const V rest = square.high * polynomial(d, square.high, C::wide_log);
  Wide<D> series = wide_sum(d, wide_constant(d, C::fifth), {rest, hn::Zero(d)});
  series = wide_sum(d, wide_constant(d, C::third), wide_product(d, square, series));
  series = wide_sum(d, s, wide_product(d, wide_product(d, s, square), series));
  const Wide<D> whole = ordered_sum(d, parts.exponent * hn::Set(d, C::ln2[0]),
                                    parts.exponent * hn::Set(d, C::ln2[1]));
  return wide_sum(d, whole, {series.high + series.high, series.low + series.low});
}

// `Factor` times the logarithm, rounded once, so that powers of the base give whole numbers.
template <const auto& Factor, class D, class V = hn::Vec<D>>
HWY_INLINE V scaled_log(D d, V x) {
  const Wide<D> product = wide_product(d, wide_log(d, x), wide_constant(d, Factor));
  return with_log_limits(d, x, product.high + product.low);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V of_doubles(D d, V magnitude, V y) {
  const Wide<D> logarithm = wide_log(d, magnitude);
  const Wide<D> product = exact_product(d, y, with_log_limits(d, magnitude, logarithm.high));
  const auto moderate = hn::Abs(product.high) < constant(d, -exp_underflow<D>);
  const V low = hn::IfThenElseZero(moderate, hn::MulAdd(y, logarithm.low, product.low));
  return exp(d, product.high, low);
}

// A double has the bits to spare for operands that were floats.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V of_floats(D d, V magnitude, V y) {
  return exp(d, y * log(d, magnitude));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V log2_of_floats(D d, V x) {
  return log(d, x) * constant(d, std::numbers::log2e);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V log10_of_floats(D d, V x) {
  return log(d, x) * constant(d, std::numbers::log10e);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V hypot(D d, V x, V y) {
  const V a = hn::Abs(x);
  const V b = hn::Abs(y);
  // Scaling by a power of two keeps the larger square from overflowing or underflowing.
  const V up = hn::IfThenElse(a + b < constant(d, 0x1p-400), constant(d, 0x1p600), constant(d, 1));
  const V scale = hn::IfThenElse(a + b > constant(d, 0x1p400), constant(d, 0x1p-600), up);
  const V length = hn::Sqrt((a * scale) * (a * scale) + (b * scale) * (b * scale)) / scale;
  return hn::IfThenElse(hn::Or(a == infinity(d), b == infinity(d)), infinity(d), length);
}

}  // namespace power

/// `x` to the power `y`, with the special cases of C and of the array API standard.
template <class D, class V>
HWY_INLINE V pow(D d, V x, V y) {
  const V one = constant(d, 1);
  const V magnitude = hn::Abs(x);
  V result;
  if constexpr (has_float_lanes<D>) {
    result = in_double<power::of_floats<Doubles<D>>>(d, magnitude, y);
  } else {
    result = power::of_doubles(d, magnitude, y);
  }
  // Both would multiply zero by infinity, or a NaN.
  result = hn::IfThenElse(hn::Or(y == hn::Zero(d), magnitude == one), one, result);
  const auto whole = hn::Round(y) == y;
  const V half = y * constant(d, 0.5);
  const auto odd = hn::AndNot(hn::Round(half) == half, whole);
  const auto undefined = hn::AndNot(whole, hn::And(x < hn::Zero(d), magnitude < infinity(d)));
  return hn::IfThenElse(undefined, hn::NaN(d), flip_sign(d, result, hn::IfThenElseZero(odd, x)));
}

/// The logarithm to base 2.
template <class D, class V>
HWY_INLINE V log2(D d, V x) {
  if constexpr (has_float_lanes<D>) {
    return in_double<power::log2_of_floats<Doubles<D>>>(d, x);
  } else {
    return power::scaled_log<power::C::log2_e>(d, x);
  }
}

/// The logarithm to base 10.
template <class D, class V>
HWY_INLINE V log10(D d, V x) {
  if constexpr (has_float_lanes<D>) {
    return in_double<power::log10_of_floats<Doubles<D>>>(d, x);
  } else {
    return power::scaled_log<power::C::log10_e>(d, x);
  }
}

/// sqrt(x^2 + y^2), without needless overflow or underflow.
template <class D, class V>
HWY_INLINE V hypot(D d, V x, V y) {
  return in_double<power::hypot<Doubles<D>>>(d, x, y);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
