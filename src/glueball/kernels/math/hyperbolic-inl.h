// Hyperbolic functions of vectors, their inverses, and the logistic sigmoid.

#if defined(GLUEBALL_KERNELS_MATH_HYPERBOLIC_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_HYPERBOLIC_INL_H_
#undef GLUEBALL_KERNELS_MATH_HYPERBOLIC_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_HYPERBOLIC_INL_H_
#endif

#include <numbers>

#include "glueball/kernels/math/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

namespace hyperbolic {

// exp(|x|) / 2, which is finite a little further than exp is.
template <class D, class V>
HWY_INLINE V half_exp(D d, V x) {
  ExpParts<D> parts = exp_parts(d, at_most(d, hn::Abs(x), exp_overflow<D>));
  parts.power = parts.power - hn::Set(hn::RebindToUnsigned<D>(), 1);
  return exp_value(d, parts);
}

// log(a + sqrt(a^2 +- 1)), given that argument less 1. For a huge `a`, whose square may have
// overflowed, it is log(2a).
template <class D, class V>
HWY_INLINE V log_of_sum(D d, V a, V excess) {
  const auto huge = a > constant(d, 0x1p60);
  const V logarithm = log1p(d, hn::IfThenElse(huge, a, excess));
  return logarithm + hn::IfThenElseZero(huge, constant(d, std::numbers::ln2));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V asinh(D d, V x) {
  const V a = hn::Abs(x);
  const V one = constant(d, 1);
  const V excess = a + a * a / (one + hn::Sqrt(hn::MulAdd(a, a, one)));
  return hn::CopySign(log_of_sum(d, a, excess), x);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V acosh(D d, V x) {
  const V t = x - constant(d, 1);
  const V value = log_of_sum(d, x, t + hn::Sqrt(hn::MulAdd(t, t, t + t)));
  return hn::IfThenElse(t < hn::Zero(d), hn::NaN(d), value);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V atanh(D d, V x) {
  const V a = hn::Abs(x);
  const V twice = a + a;
  // 2a / (1 - a), with its exact leading term set apart.
  const V excess = hn::MulAdd(twice, a / (constant(d, 1) - a), twice);
  const V value = hn::CopySign(log1p(d, excess) * constant(d, 0.5), x);
  return hn::IfThenElse(a > constant(d, 1), hn::NaN(d), value);
}

}  // namespace hyperbolic

/// The hyperbolic sine.
template <class D, class V>
HWY_INLINE V sinh(D d, V x) {
  const V a = hn::Abs(x);
  const V half = hyperbolic::half_exp(d, x);
  const V near = odd_series(d, a, CoefficientsFor<D>::sinh);
  return hn::CopySign(hn::IfThenElse(a < constant(d, 1), near, half - constant(d, 0.25) / half), x);
}

/// The hyperbolic cosine.
template <class D, class V>
HWY_INLINE V cosh(D d, V x) {
  const V half = hyperbolic::half_exp(d, x);
  return half + constant(d, 0.25) / half;
}

/// The hyperbolic tangent.
template <class D, class V>
HWY_INLINE V tanh(D d, V x) {
  const V a = at_most(d, hn::Abs(x), 20);  // From there on it rounds to 1.
  const V one = constant(d, 1);
  const ExpParts<D> parts = exp_parts(d, a + a);
  const V scale = exp_scale(d, parts);
  const V far = one - constant(d, 2) / hn::MulAdd(parts.head + parts.tail, scale, scale + one);
  const V near = odd_series(d, a, CoefficientsFor<D>::tanh);
  return hn::CopySign(hn::IfThenElse(a < constant(d, 0.625), near, far), x);
}

/// 1 / (1 + exp(-x)), accurate in both tails.
template <class D, class V>
HWY_INLINE V sigmoid(D d, V x) {
  const V one = constant(d, 1);
  const V small = exp(d, hn::Neg(hn::Abs(x)));
  const Wide<D> sum = ordered_sum(d, one, small);
  const V quotient = hn::IfThenElse(x < hn::Zero(d), small, one) / sum.high;
  // A rough 1 / sum is enough to undo the rounding of the sum.
  const V excess = sum.low * hn::NegMulAdd(small, constant(d, 0.5), one);
  return hn::NegMulAdd(quotient, excess, quotient);
}

/// The inverse hyperbolic sine.
template <class D, class V>
HWY_INLINE V asinh(D d, V x) {
  return in_double<hyperbolic::asinh<Doubles<D>>>(d, x);
}

/// The inverse hyperbolic cosine.
template <class D, class V>
HWY_INLINE V acosh(D d, V x) {
  return in_double<hyperbolic::acosh<Doubles<D>>>(d, x);
}

/// The inverse hyperbolic tangent.
template <class D, class V>
HWY_INLINE V atanh(D d, V x) {
  return in_double<hyperbolic::atanh<Doubles<D>>>(d, x);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
