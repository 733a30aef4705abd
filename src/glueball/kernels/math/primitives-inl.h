// What the vector functions in this folder are made of.
//
// Each takes a Highway tag for float or double, and treats every lane on its own. They fuse only
// where they say MulAdd or NegMulAdd, so all targets with fused multiply-add give the same bits.
// Min, Max and MulSub differ between targets in NaNs or signed zeros, and are avoided.

#if defined(GLUEBALL_KERNELS_MATH_PRIMITIVES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_PRIMITIVES_INL_H_
#undef GLUEBALL_KERNELS_MATH_PRIMITIVES_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_PRIMITIVES_INL_H_
#endif

#include <array>
#include <cstddef>
#include <limits>

#include "glueball/kernels/highway_config.h"
// The configuration comes first.
#include <hwy/highway.h>

#include "glueball/kernels/math/coefficients.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The polynomials and constants for the lanes of `D`.
template <class D>
using CoefficientsFor = Coefficients<hn::TFromD<D>>;

/// Whether the lanes of `D` are floats rather than doubles.
template <class D>
inline constexpr bool has_float_lanes = sizeof(hn::TFromD<D>) == sizeof(float);

/// The stored bits of a lane's mantissa.
template <class D>
inline constexpr int mantissa_bits = std::numeric_limits<hn::TFromD<D>>::digits - 1;

/// What is added to a lane's exponent to store it.
template <class D>
inline constexpr int exponent_bias = std::numeric_limits<hn::TFromD<D>>::max_exponent - 1;

/// Adding this rounds a number to an integer, which is left in the sum's lowest bits.
template <class D>
inline constexpr double integer_shifter = has_float_lanes<D> ? 0x1.8p23 : 0x1.8p52;

/// `value` in every lane.
template <class D>
HWY_INLINE hn::Vec<D> constant(D d, double value) {
  return hn::Set(d, static_cast<hn::TFromD<D>>(value));
}

/// Positive infinity in every lane.
template <class D>
HWY_INLINE hn::Vec<D> infinity(D d) {
  return constant(d, std::numeric_limits<double>::infinity());
}

/// The lanes' bits, as unsigned integers.
template <class D, class V>
HWY_INLINE auto bits_of(D /*d*/, V x) {
  return hn::BitCast(hn::RebindToUnsigned<D>(), x);
}

/// `x`, lowered to `limit` if it is above. A NaN stays.
template <class D, class V>
HWY_INLINE V at_most(D d, V x, double limit) {
  return hn::IfThenElse(x > constant(d, limit), constant(d, limit), x);
}

/// `x`, negated where the sign bit of `sign` is set.
template <class D, class V>
HWY_INLINE V flip_sign(D d, V x, V sign) {
  return hn::Xor(x, hn::And(sign, hn::SignBit(d)));
}

/// Where the sign bit of `x` is set, which includes -0.
template <class D, class V>
HWY_INLINE hn::Mask<D> has_sign_bit(D d, V x) {
  return flip_sign(d, constant(d, 1), x) < hn::Zero(d);
}

/// Horner's rule on every `Stride`th coefficient from `First` on.
template <std::size_t First, std::size_t Stride, class D, class V, class T, std::size_t Terms>
HWY_INLINE V horner(D d, V x, const std::array<T, Terms>& coefficients) {
  const V lowest = hn::Set(d, coefficients[First]);
  if constexpr (First + Stride < Terms) {
    return hn::MulAdd(horner<First + Stride, Stride>(d, x, coefficients), x, lowest);
  } else {
    return lowest;
  }
}

/// The polynomial with these coefficients, lowest power first.
template <class D, class V, class T, std::size_t Terms>
HWY_INLINE V polynomial(D d, V x, const std::array<T, Terms>& coefficients) {
  if constexpr (Terms < 7) {
    return horner<0, 1>(d, x, coefficients);
  } else {
    // Odd and even powers run side by side, which halves the latency. The constant term is added
    // last, as it is the largest.
    const V odd = horner<1, 2>(d, x * x, coefficients);
    const V even = horner<2, 2>(d, x * x, coefficients);
    return hn::MulAdd(hn::MulAdd(even, x, odd), x, hn::Set(d, coefficients[0]));
  }
}

/// x + x^3 P(x^2), the form of an odd function whose slope at zero is 1.
template <class D, class V, class Polynomial>
HWY_INLINE V odd_series(D d, V x, const Polynomial& coefficients) {
  const V square = x * x;
  return hn::MulAdd(x * square, polynomial(d, square, coefficients), x);
}

/// The unrounded sum of two vectors, which holds more digits than one can.
template <class D>
struct Wide {
  hn::Vec<D> high;
  hn::Vec<D> low;
};

/// A constant that is given in two parts.
template <class D, class T>
HWY_INLINE Wide<D> wide_constant(D d, const std::array<T, 2>& parts) {
  return {hn::Set(d, parts[0]), hn::Set(d, parts[1])};
}

/// The sum and its rounding error, provided that `large` is zero or no smaller than `small`.
template <class D, class V>
HWY_INLINE Wide<D> ordered_sum(D /*d*/, V large, V small) {
  const V sum = large + small;
  return {sum, (large - sum) + small};
}

/// The sum and its rounding error.
template <class D, class V>
HWY_INLINE Wide<D> exact_sum(D /*d*/, V a, V b) {
  const V sum = a + b;
  const V from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

/// The product and its rounding error.
template <class D, class V>
HWY_INLINE Wide<D> exact_product([[maybe_unused]] D d, V a, V b) {
  const V product = a * b;
#if HWY_NATIVE_FMA
  return {product, hn::MulAdd(a, b, hn::Neg(product))};
#else
  constexpr int half = mantissa_bits<D> / 2 + 1;
  const V a_high = hn::BitCast(d, hn::ShiftLeft<half>(hn::ShiftRight<half>(bits_of(d, a))));
  const V b_high = hn::BitCast(d, hn::ShiftLeft<half>(hn::ShiftRight<half>(bits_of(d, b))));
  const V a_low = a - a_high;
  const V b_low = b - b_high;
  return {product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low};
#endif
}

/// The sum of wide numbers, the larger first.
template <class D>
HWY_INLINE Wide<D> wide_sum(D d, Wide<D> large, Wide<D> small) {
  const Wide<D> sum = ordered_sum(d, large.high, small.high);
  return {sum.high, sum.low + (large.low + small.low)};
}

/// The product of wide numbers.
template <class D>
HWY_INLINE Wide<D> wide_product(D d, Wide<D> a, Wide<D> b) {
  const Wide<D> product = exact_product(d, a.high, b.high);
  return {product.high, hn::MulAdd(a.high, b.low, hn::MulAdd(a.low, b.high, product.low))};
}

/// The quotient of wide numbers.
template <class D>
HWY_INLINE Wide<D> wide_quotient(D d, Wide<D> a, Wide<D> b) {
  const auto quotient = a.high / b.high;
  const Wide<D> back = exact_product(d, quotient, b.high);
  const auto rest = hn::NegMulAdd(quotient, b.low, (a.high - back.high) - back.low + a.low);
  return {quotient, rest / b.high};
}

/// The tag of the doubles that fill a vector of `D`.
template <class D>
using Doubles = hn::Repartition<double, D>;

/// Applies a function of doubles to vectors of either type. Floats are widened by halves, and the
/// result is rounded back, which leaves an error of barely more than half an ulp.
template <auto Function, class D, class... V>
HWY_INLINE hn::Vec<D> in_double(D d, V... x) {
  if constexpr (has_float_lanes<D>) {
    const Doubles<D> doubles;
#if HWY_TARGET == HWY_SCALAR
    return hn::DemoteTo(d, Function(doubles, hn::PromoteTo(doubles, x)...));
#else
    const hn::Half<D> half;
    const auto lower = Function(doubles, hn::PromoteTo(doubles, hn::LowerHalf(half, x))...);
    const auto upper = Function(doubles, hn::PromoteTo(doubles, hn::UpperHalf(half, x))...);
    return hn::Combine(d, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
  } else {
    return Function(d, x...);
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
