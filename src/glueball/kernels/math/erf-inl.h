// The error function of vectors, and its complement.

#if defined(GLUEBALL_KERNELS_MATH_ERF_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_ERF_INL_H_
#undef GLUEBALL_KERNELS_MATH_ERF_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_ERF_INL_H_
#endif

#include "glueball/kernels/math/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// The error function.
template <class D, class V>
HWY_INLINE V erf(D d, V x) {
  using C = CoefficientsFor<D>;
  const V a = at_most(d, hn::Abs(x), has_float_lanes<D> ? 4 : 6);  // From there on it rounds to 1.
  const V one = constant(d, 1);
  const V near = hn::MulAdd(a, polynomial(d, a * a, C::erf), a);
  const ExpParts<D> parts = exp_parts(d, polynomial(d, a - one, C::erf_tail));
  const V scale = exp_scale(d, parts);
  const V far = one - hn::MulAdd(parts.head + parts.tail, scale, scale);
  return hn::CopySign(hn::IfThenElse(a >= one, far, near), x);
}

/// 1 - erf(x), accurate until it underflows.
template <class D, class V>
HWY_INLINE V erfc(D d, V x) {
  const V a = at_most(d, hn::Abs(x), has_float_lanes<D> ? 10.25 : 27.5);  // There it rounds to 0.
  // exp would magnify the rounding error of the square by the square itself.
  const Wide<D> exponent = exact_product(d, hn::Neg(a), a);
  ExpParts<D> parts = exp_parts(d, exponent.high, exponent.low);
  const V u = a / (a + constant(d, 3));
  // Splitting this polynomial by parity would cost half an ulp.
  const V factor = u * horner<0, 1>(d, u - constant(d, 0.5), CoefficientsFor<D>::erfc);
  // Multiplying by 1 + factor within the parts spares two roundings of the whole.
  parts.tail = parts.tail + hn::MulAdd(factor, parts.head + parts.tail, factor);
  const Wide<D> divisor = exact_sum(d, constant(d, 1), a + a);
  const V excess = divisor.low / divisor.high;
  parts.tail = parts.tail - hn::MulAdd(excess, parts.head + parts.tail, excess);
  const V upper = exp_value(d, parts) / divisor.high;
  return hn::IfThenElse(x < hn::Zero(d), constant(d, 2) - upper, upper);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
