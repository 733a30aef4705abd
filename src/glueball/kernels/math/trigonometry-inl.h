// Trigonometric functions of vectors, and their inverses. Floats are computed as doubles.

#if defined(GLUEBALL_KERNELS_MATH_TRIGONOMETRY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_MATH_TRIGONOMETRY_INL_H_
#undef GLUEBALL_KERNELS_MATH_TRIGONOMETRY_INL_H_
#else
#define GLUEBALL_KERNELS_MATH_TRIGONOMETRY_INL_H_
#endif

#include <array>
#include <cstddef>
#include <limits>
#include <numbers>

#include "glueball/kernels/math/primitives-inl.h"
#include "glueball/kernels/math/reduce_angle.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {

namespace trigonometry {

using C = Coefficients<double>;

// Below this, multiples of the parts of pi / 2 are exact.
inline constexpr double huge_angle = 0x1p20;

// The vector form of ReducedAngle. The quadrant is in the lowest bits, by the integer shifter.
template <class D>
struct Angle {
  hn::Vec<D> quadrant;
  Wide<D> rest;
};

// Only the huge lanes are replaced, so that no lane depends on its neighbours.
template <class D, class V>
HWY_INLINE void reduce_huge_lanes(D d, V magnitude, Angle<D>& angle) {
  std::array<double, hn::MaxLanes(D())> magnitudes, quadrants, highs, lows;
  hn::StoreU(magnitude, d, magnitudes.data());
  hn::StoreU(angle.quadrant, d, quadrants.data());
  hn::StoreU(angle.rest.high, d, highs.data());
  hn::StoreU(angle.rest.low, d, lows.data());
  for (std::size_t i = 0; i < magnitudes.size(); ++i) {
    if (magnitudes[i] >= huge_angle && magnitudes[i] <= std::numeric_limits<double>::max()) {
      const ReducedAngle reduced = reduce_huge_angle(magnitudes[i]);
      quadrants[i] = integer_shifter<D> + reduced.quadrant;
      highs[i] = reduced.high;
      lows[i] = reduced.low;
    }
  }
  angle.quadrant = hn::LoadU(d, quadrants.data());
  angle.rest.high = hn::LoadU(d, highs.data());
  angle.rest.low = hn::LoadU(d, lows.data());
}

// Subtracts the nearest multiple of pi / 2 from |x|, part by part.
template <class D, class V>
HWY_INLINE Angle<D> reduce(D d, V x) {
  const V magnitude = hn::Abs(x);
  const V shifter = constant(d, integer_shifter<D>);
  const V quadrant = hn::MulAdd(magnitude, constant(d, 2 * std::numbers::inv_pi), shifter);
  const V k = shifter - quadrant;
  const V first = hn::MulAdd(k, hn::Set(d, C::half_pi[0]), magnitude);
  const Wide<D> second = exact_sum(d, first, k * hn::Set(d, C::half_pi[1]));
  const Wide<D> third = exact_sum(d, second.high, k * hn::Set(d, C::half_pi[2]));
  const V low = hn::MulAdd(k, hn::Set(d, C::half_pi[3]), second.low + third.low);
  Angle<D> angle = {quadrant, {third.high, low}};
  if (HWY_UNLIKELY(!hn::AllFalse(d, magnitude >= constant(d, huge_angle)))) {
    reduce_huge_lanes(d, magnitude, angle);
  }
  return angle;
}

template <class D>
HWY_INLINE Wide<D> reduced_sin(D d, Wide<D> x) {
  const auto square = x.high * x.high;
  const auto shift = hn::NegMulAdd(square * constant(d, 0.5), x.low, x.low);
  return ordered_sum(d, x.high, hn::MulAdd(x.high * square, polynomial(d, square, C::sin), shift));
}

template <class D>
HWY_INLINE Wide<D> reduced_cos(D d, Wide<D> x) {
  const auto square = x.high * x.high;
  const Wide<D> lead = ordered_sum(d, constant(d, 1), square * constant(d, -0.5));
  const auto shift = hn::NegMulAdd(x.high, x.low, lead.low);
  return ordered_sum(d, lead.high,
                     hn::MulAdd(square * square, polynomial(d, square, C::cos), shift));
}

// Moves one bit of the quadrant to where the sign is.
template <int Bit, class D, class V>
HWY_INLINE V quadrant_bit(D d, V quadrant) {
  return hn::BitCast(d, hn::ShiftLeft<63 - Bit>(bits_of(d, quadrant)));
}

template <class D, class V>
HWY_INLINE V sin_in_quadrant(D d, V quadrant, Wide<D> rest) {
  const auto odd = has_sign_bit(d, quadrant_bit<0>(d, quadrant));
  const V value = hn::IfThenElse(odd, reduced_cos(d, rest).high, reduced_sin(d, rest).high);
  return flip_sign(d, value, quadrant_bit<1>(d, quadrant));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V sin(D d, V x) {
  const Angle<D> angle = reduce(d, x);
  return flip_sign(d, sin_in_quadrant(d, angle.quadrant, angle.rest), x);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V cos(D d, V x) {
  const Angle<D> angle = reduce(d, x);
  return sin_in_quadrant(d, angle.quadrant + constant(d, 1), angle.rest);
}

template <class D>
HWY_INLINE Wide<D> choose(hn::Mask<D> mask, Wide<D> yes, Wide<D> no) {
  return {hn::IfThenElse(mask, yes.high, no.high), hn::IfThenElse(mask, yes.low, no.low)};
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V tan(D d, V x) {
  const Angle<D> angle = reduce(d, x);
  const Wide<D> sine = reduced_sin(d, angle.rest);
  const Wide<D> cosine = reduced_cos(d, angle.rest);
  const V odd_sign = quadrant_bit<0>(d, angle.quadrant);
  const auto odd = has_sign_bit(d, odd_sign);
  const Wide<D> ratio = wide_quotient(d, choose(odd, cosine, sine), choose(odd, sine, cosine));
  return flip_sign(d, ratio.high + ratio.low, hn::Xor(odd_sign, x));
}

// eighths * pi / 4 + t + t * square * P(square). The first part of pi / 4 ends in three zero bits,
// so that up to four of it are exact.
template <class D, class V, class Polynomial>
HWY_INLINE V turn_and_series(D d, V eighths, V t, V square, const Polynomial& coefficients) {
  const Wide<D> lead = ordered_sum(d, eighths * hn::Set(d, C::quarter_pi[0]), t);
  const V low = hn::MulAdd(eighths, hn::Set(d, C::quarter_pi[1]), lead.low);
  return lead.high + hn::MulAdd(t * square, polynomial(d, square, coefficients), low);
}

// Beyond 1/2, acos(|x|) is 2 asin(sqrt((1 - |x|) / 2)). This is the series' argument either way.
template <class D>
struct Arc {
  hn::Mask<D> folded;
  hn::Vec<D> square;
  /// With the sign of x, and doubled where folded.
  hn::Vec<D> sine;
};

template <class D, class V>
HWY_INLINE Arc<D> fold_arc(D d, V x) {
  const auto folded = hn::Abs(x) > constant(d, 0.5);
  const V square = hn::IfThenElse(folded, (constant(d, 1) - hn::Abs(x)) * constant(d, 0.5), x * x);
  const V root = hn::Sqrt(square);
  return {folded, square, hn::IfThenElse(folded, hn::CopySign(root + root, x), x)};
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V asin(D d, V x) {
  const Arc<D> arc = fold_arc(d, hn::Abs(x));
  const V eighths = hn::IfThenElseZero(arc.folded, constant(d, 2));
  const V t = hn::IfThenElse(arc.folded, hn::Neg(arc.sine), arc.sine);
  return hn::CopySign(turn_and_series(d, eighths, t, arc.square, C::asin), x);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V acos(D d, V x) {
  const Arc<D> arc = fold_arc(d, x);
  const V ends = hn::IfThenElseZero(x < hn::Zero(d), constant(d, 4));
  const V eighths = hn::IfThenElse(arc.folded, ends, constant(d, 2));
  const V t = hn::IfThenElse(arc.folded, arc.sine, hn::Neg(arc.sine));
  return turn_and_series(d, eighths, t, arc.square, C::asin);
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V atan2(D d, V y, V x) {
  const auto steep = hn::Abs(y) > hn::Abs(x);
  const V small = hn::Abs(hn::IfThenElse(steep, x, y));
  const V large = hn::Abs(hn::IfThenElse(steep, y, x));
  // Near the diagonal the angle is measured from there. Halving keeps the sum finite.
  const auto diagonal = hn::Or(small + small > large, small == infinity(d));
  const V scale = hn::IfThenElse(large > constant(d, 1), constant(d, 0.5), constant(d, 1));
  const V ratio = hn::IfThenElse(diagonal, (small - large) * scale, small) /
                  hn::IfThenElse(diagonal, small * scale + large * scale, large);
  // Two zeros or two infinities have no ratio.
  V t = hn::IfThenZeroElse(small == large, ratio);
  V eighths = hn::IfThenElseZero(diagonal, constant(d, 1));
  t = hn::IfThenElse(steep, hn::Neg(t), t);
  eighths = hn::IfThenElse(steep, constant(d, 2) - eighths, eighths);
  t = flip_sign(d, t, x);
  eighths = hn::IfThenElse(has_sign_bit(d, x), constant(d, 4) - eighths, eighths);
  return hn::CopySign(turn_and_series(d, eighths, t, t * t, C::atan), y);
}

}  // namespace trigonometry

/// The sine, for an angle of any size.
template <class D, class V>
HWY_INLINE V sin(D d, V x) {
  return in_double<trigonometry::sin<Doubles<D>>>(d, x);
}

/// The cosine, for an angle of any size.
template <class D, class V>
HWY_INLINE V cos(D d, V x) {
  return in_double<trigonometry::cos<Doubles<D>>>(d, x);
}

/// The tangent, for an angle of any size.
template <class D, class V>
HWY_INLINE V tan(D d, V x) {
  return in_double<trigonometry::tan<Doubles<D>>>(d, x);
}

/// The inverse sine.
template <class D, class V>
HWY_INLINE V asin(D d, V x) {
  return in_double<trigonometry::asin<Doubles<D>>>(d, x);
}

/// The inverse cosine.
template <class D, class V>
HWY_INLINE V acos(D d, V x) {
  return in_double<trigonometry::acos<Doubles<D>>>(d, x);
}

/// The angle of the point (x, y), between -pi and pi.
template <class D, class V>
HWY_INLINE V atan2(D d, V y, V x) {
  return in_double<trigonometry::atan2<Doubles<D>>>(d, y, x);
}

/// The inverse tangent.
template <class D, class V>
HWY_INLINE V atan(D d, V x) {
  return atan2(d, x, constant(d, 1));
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
