// The two forms of GELU on vectors, and their gradients. Each takes one exponential and one
// division, and does not cancel for negative inputs as `1 + erf` and `1 + tanh` would.

#if defined(GLUEBALL_KERNELS_MATH_GELU_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_GELU_INL_H_
#undef GLUEBALL_KERNELS_MATH_GELU_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_GELU_INL_H_
#endif

#include <numbers>

#include "glueball/kernels/math/exp_log-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

/// The normal distribution beyond |x|, as `bell * ratio`, where `bell` is exp(-x^2 / 2).
template <class D>
struct NormalTail {
  /// |x|, or less where `bell` is zero anyway.
  hn::Vec<D> distance;
  hn::Vec<D> bell;
  hn::Vec<D> ratio;
};

/// It has the form of `erfc`, whose two divisions share one reciprocal.
template <class D, class V>
HWY_INLINE NormalTail<D> normal_tail(D d, V x) {
  const V distance = at_most(d, hn::Abs(x), has_float_lanes<D> ? 14.49 : 38.8);
  const V a = distance * constant(d, std::numbers::sqrt2 / 2);
  const V shifted = a + constant(d, 3);
  const V divisor = hn::MulAdd(a, constant(d, 4), constant(d, 2));
  const V reciprocal = constant(d, 1) / (shifted * divisor);
  const V u = a * divisor * reciprocal;
  const V factor = polynomial(d, u - constant(d, 0.5), CoefficientsFor<D>::erfc);
  const V leading = shifted * reciprocal;
  return {distance, decay(d, distance * distance * constant(d, -0.5)),
          hn::MulAdd(u * leading, factor, leading)};
}

/// `x` times the normal distribution function.
template <class D, class V>
HWY_INLINE V gelu(D d, V x) {
  const NormalTail<D> tail = normal_tail(d, x);
  const V beyond = tail.bell * tail.ratio;
  return x * hn::IfThenElse(x < hn::Zero(d), beyond, constant(d, 1) - beyond);
}

/// `g` times the slope of `gelu` at `x`.
template <class D, class V>
HWY_INLINE V gelu_gradient(D d, V g, V x) {
  const NormalTail<D> tail = normal_tail(d, x);
  const V peak = constant(d, std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  const V slope = tail.bell * hn::NegMulAdd(tail.distance, peak, tail.ratio);
  return g * hn::IfThenElse(x < hn::Zero(d), slope, constant(d, 1) - slope);
}

/// The tanh form is `x * sigmoid(x * (gelu_linear + gelu_cubic * x^2))`.
inline constexpr double gelu_linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double gelu_cubic = 0.044715 * gelu_linear;

/// The odds against the likelier side of that sigmoid, where `distance` is |x|.
template <class D, class V>
HWY_INLINE V gelu_odds(D d, V distance) {
  const V square = distance * distance;
  return decay(d,
               distance * hn::MulAdd(square, constant(d, -gelu_cubic), constant(d, -gelu_linear)));
}

/// GELU with a tanh in the place of the error function.
template <class D, class V>
HWY_INLINE V gelu_tanh(D d, V x) {
  const V odds = gelu_odds(d, hn::Abs(x));
  return hn::IfThenElse(x < hn::Zero(d), x * odds, x) / (constant(d, 1) + odds);
}

/// `g` times the slope of `gelu_tanh` at `x`.
template <class D, class V>
HWY_INLINE V gelu_tanh_gradient(D d, V g, V x) {
  const V one = constant(d, 1);
  const V distance = at_most(d, hn::Abs(x), 30);  // From there on the odds are zero.
  const V odds = gelu_odds(d, distance);
  const V likelier = one / (one + odds);
  const V steepness = distance * hn::MulAdd(distance * distance, constant(d, 3 * gelu_cubic),
                                            constant(d, gelu_linear));
  const V slope = odds * likelier * hn::NegMulAdd(steepness, likelier, one);
  return g * hn::IfThenElse(x < hn::Zero(d), slope, one - slope);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
