// The transforms along one axis. Each lane of a vector is a channel.

#if defined(GLUEBALL_KERNELS_WINOGRAD_LINES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GLUEBALL_KERNELS_WINOGRAD_LINES_INL_H_
#undef GLUEBALL_KERNELS_WINOGRAD_LINES_INL_H_
#else
#define GLUEBALL_KERNELS_WINOGRAD_LINES_INL_H_
#endif

#include <cstdint>

#include "glueball/kernels/vector_loop-inl.h"
#include "glueball/kernels/winograd/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::winograd::HWY_NAMESPACE {

using namespace kernels::HWY_NAMESPACE;

using Vector = VectorOf<float>;
inline constexpr std::int64_t lanes = lanes_of<float>;
inline constexpr WholeVector<float> whole;

/// One line of a tile.
template <int size>
struct Line {
  Vector at[size];
};
using Points = Line<input_side>;

// Polynomials are evaluated at 0, a, -a, b, -b and infinity. The textbook's 1 and 2 lose twice
// as much to rounding as these, whose powers are still exact.
inline constexpr float a = 0.625F;
inline constexpr float b = 1.5F;

/// `factor * x + y`.
HWY_INLINE Vector mul_add(float factor, Vector x, Vector y) {
  return hn::MulAdd(splat(factor), x, y);
}

/// `y - factor * x`.
HWY_INLINE Vector mul_sub(float factor, Vector x, Vector y) {
  return hn::NegMulAdd(splat(factor), x, y);
}

/// The values at `p` and `-p` of a polynomial whose even terms come to `even`, and odd to `p *
/// odd`.
HWY_INLINE void join(Vector even, float p, Vector odd, Vector* pair) {
  pair[0] = mul_add(p, odd, even);
  pair[1] = mul_sub(p, odd, even);
}

/// The values at the six points of the polynomial with these coefficients: the matrices G and A.
template <int size>
HWY_INLINE Points evaluate(const Line<size>& line) {
  const Vector* c = line.at;
  Points values;
  values.at[0] = c[0];
  if constexpr (size == filter_side) {
    // Horner's rule takes two operations more, but leaves two more registers free of constants.
    values.at[1] = mul_add(a, mul_add(a, c[2], c[1]), c[0]);
    values.at[2] = mul_sub(a, mul_sub(a, c[2], c[1]), c[0]);
    values.at[3] = mul_add(b, mul_add(b, c[2], c[1]), c[0]);
    values.at[4] = mul_sub(b, mul_sub(b, c[2], c[1]), c[0]);
  } else {
    join(mul_add(a * a, c[2], c[0]), a, mul_add(a * a, c[3], c[1]), values.at + 1);
    join(mul_add(b * b, c[2], c[0]), b, mul_add(b * b, c[3], c[1]), values.at + 3);
  }
  values.at[5] = c[size - 1];
  return values;
}

/// The transpose of `evaluate`.
template <int size>
HWY_INLINE Line<size> collect(const Points& values) {
  const Vector* v = values.at;
  const Vector even_a = hn::Add(v[1], v[2]);
  const Vector odd_a = hn::Sub(v[1], v[2]);
  const Vector even_b = hn::Add(v[3], v[4]);
  const Vector odd_b = hn::Sub(v[3], v[4]);
  Line<size> line;
  line.at[0] = hn::Add(hn::Add(v[0], even_b), even_a);
  line.at[1] = mul_add(a, odd_a, hn::Mul(splat(b), odd_b));
  if constexpr (size == filter_side) {
    line.at[2] = mul_add(a * a, even_a, mul_add(b * b, even_b, v[5]));
  } else {
    line.at[2] = mul_add(a * a, even_a, hn::Mul(splat(b * b), even_b));
    line.at[3] = mul_add(a * a * a, odd_a, mul_add(b * b * b, odd_b, v[5]));
  }
  return line;
}

/// The inputs' products with the Lagrange polynomials of `p` and `-p`; `q` is the other pair's.
HWY_INLINE void interpolate_pair(const Vector* d, float p, float q, Vector* pair) {
  const float scale = 1 / (2 * p * p * (p * p - q * q));
  const Vector even = hn::Mul(splat(scale), mul_add(-q * q, d[2], d[4]));
  join(even, scale * p, mul_add(-q * q, d[1], d[3]), pair);
}

/// The transpose of interpolation: the matrix B^T. All divisors are here, which leaves the
/// transform of the weights, the one most often repeated, with the fewest operations.
HWY_INLINE Points interpolate(const Points& inputs) {
  constexpr float sum = a * a + b * b;
  constexpr float product = a * a * b * b;
  const Vector* d = inputs.at;
  Points values;
  values.at[0] = mul_add(1 / product, mul_add(-sum, d[2], d[4]), d[0]);
  interpolate_pair(d, a, b, values.at + 1);
  interpolate_pair(d, b, a, values.at + 3);
  values.at[5] = mul_add(product, d[1], mul_add(-sum, d[3], d[5]));
  return values;
}

template <int size>
HWY_INLINE Line<size> load_line(const float* from, std::int64_t stride) {
  Line<size> line;
#pragma GCC unroll 6
  for (int i = 0; i < size; ++i) {
    line.at[i] = whole.load(from + i * stride);
  }
  return line;
}

template <int size>
HWY_INLINE void store_line(const Line<size>& line, float* to, std::int64_t stride) {
#pragma GCC unroll 6
  for (int i = 0; i < size; ++i) {
    whole.store(line.at[i], to + i * stride);
  }
}

/// The elements of one vector of filters, packed.
inline constexpr std::int64_t filter_size = taps * lanes;

/// One line of a packed filter's points, before the transform along it. Of each column's
/// transform the compiler keeps only the value for `line`.
template <int line>
HWY_INLINE Line<filter_side> half_transformed(const float* filter) {
  Line<filter_side> half;
#pragma GCC unroll 3
  for (int x = 0; x < filter_side; ++x) {
    half.at[x] = evaluate(load_line<filter_side>(filter + x * lanes, filter_side * lanes)).at[line];
  }
  return half;
}

}  // namespace glueball::kernels::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
