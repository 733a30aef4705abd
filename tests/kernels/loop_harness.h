// Runs element-wise loops on long doubles, which hold every value of every dtype exactly.

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "glueball/kernels/elementwise/loops.h"

namespace glueball::testing {

using Real = long double;
using Reals = std::vector<Real>;
static_assert(std::numeric_limits<Real>::digits >= 64);

inline constexpr Real real_infinity = std::numeric_limits<Real>::infinity();
inline constexpr Real real_nan = std::numeric_limits<Real>::quiet_NaN();

/// The layout of a float dtype.
struct FloatFormat {
  int mantissa_bits;
  int bias;
};

/// The layout of `dtype`.
inline FloatFormat format_of(DType dtype) {
  if (is_half(dtype)) {
    return dtype == DType::float16 ? FloatFormat{10, 15} : FloatFormat{7, 127};
  }
  return dtype == DType::float32 ? FloatFormat{23, 127} : FloatFormat{52, 1023};
}

/// The gap between the floats of `dtype` around the finite `value`.
inline Real ulp_of(Real value, DType dtype) {
  const FloatFormat format = format_of(dtype);
  return std::ldexp(Real{1}, std::max(std::ilogb(value), 1 - format.bias) - format.mantissa_bits);
}

/// The float of `dtype` that is nearest to `value`, or the even one of two.
inline Real round_to(Real value, DType dtype) {
  if (!std::isfinite(value)) {
    return value;
  }
  const Real ulp = ulp_of(value, dtype);
  const Real rounded = std::rint(value / ulp) * ulp;
  return std::ilogb(rounded) > format_of(dtype).bias ? value * real_infinity : rounded;
}

/// The value that the lowest of `bits` stand for in `dtype`.
inline Real decode(std::uint64_t bits, DType dtype) {
  const auto width = static_cast<int>(8 * size_of(dtype));
  const bool top_bit = (bits >> (width - 1) & 1) != 0;
  const std::uint64_t rest = bits & ((std::uint64_t{1} << (width - 1)) - 1);
  if (!is_floating(dtype)) {
    const Real top = top_bit ? std::ldexp(Real{1}, width - 1) : 0;
    return is_unsigned(dtype) ? rest + top : rest - top;
  }
  const FloatFormat format = format_of(dtype);
  const std::uint64_t one = std::uint64_t{1} << format.mantissa_bits;
  const auto exponent = static_cast<int>(rest / one);
  if (exponent > 2 * format.bias) {
    return std::copysign(rest % one != 0 ? real_nan : real_infinity, top_bit ? -1 : 1);
  }
  const Real magnitude = std::ldexp(static_cast<Real>(exponent == 0 ? rest : one + rest % one),
                                    std::max(exponent, 1) - format.bias - format.mantissa_bits);
  return top_bit ? -magnitude : magnitude;
}

/// The bits of `value`, which a float `dtype` must hold exactly. Integers wrap.
inline std::uint64_t encode(Real value, DType dtype) {
  if (!is_floating(dtype)) {
    return static_cast<std::uint64_t>(static_cast<__int128_t>(value));
  }
  const FloatFormat format = format_of(dtype);
  const std::uint64_t one = std::uint64_t{1} << format.mantissa_bits;
  const std::uint64_t sign = std::uint64_t{std::signbit(value)} << (8 * size_of(dtype) - 1);
  if (!std::isfinite(value)) {
    return sign + (2 * format.bias + 1) * one + (std::isnan(value) ? one / 2 : 0);
  }
  const int exponent = std::max(std::ilogb(value), 1 - format.bias) + format.bias - 1;
  return sign + exponent * one + static_cast<std::uint64_t>(std::abs(value) / ulp_of(value, dtype));
}

/// Whether the two are the same number, zeros of the same sign, or both NaN.
inline bool identical(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// An operand or a result of a loop: whole granules, aligned to no more than an element.
class Column {
 public:
  /// `size` elements of arbitrary bits.
  Column(DType dtype, std::size_t size)
      : dtype_(dtype),
        size_(size),
        bytes_(offset(granules() * kernels::granule), std::byte{0xa5}) {}

  /// Elements with these values.
  Column(DType dtype, const Reals& values) : Column(dtype, values.size()) {
    for (std::size_t i = 0; i < size_; ++i) {
      set_bits(i, encode(values[i], dtype));
    }
  }

  std::size_t size() const { return size_; }
  std::int64_t granules() const { return (size_ + kernels::granule - 1) / kernels::granule; }
  std::byte* data() { return &bytes_[offset(0)]; }
  kernels::Source source() const {
    return {&bytes_[offset(0)], kernels::granule * size_of(dtype_)};
  }

  void set_bits(std::size_t i, std::uint64_t bits) {
    std::memcpy(&bytes_[offset(i)], &bits, size_of(dtype_));
  }

  Real operator[](std::size_t i) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[offset(i)], size_of(dtype_));
    return decode(bits, dtype_);
  }

 private:
  std::size_t offset(std::size_t i) const { return (i + 1) * size_of(dtype_); }

  DType dtype_;
  std::size_t size_;
  std::vector<std::byte> bytes_;
};

/// What `loop` makes of `operands`.
inline Column run_loop(kernels::Loop loop, DType result, const std::vector<Column>& operands) {
  std::vector<kernels::Source> sources(operands.size());
  std::transform(operands.begin(), operands.end(), sources.begin(),
                 [](const Column& operand) { return operand.source(); });
  Column out(result, operands.front().size());
  loop(out.data(), sources.data(), out.granules());
  return out;
}

/// The values at which code for `dtype` most often goes wrong, with both signs.
inline Reals special_values(DType dtype) {
  if (dtype == DType::boolean) {
    return {0, 1};
  }
  const auto width = static_cast<int>(8 * size_of(dtype));
  Reals magnitudes = {0, 1, 2, 3, 7, 10, 100};
  if (is_floating(dtype)) {
    const FloatFormat format = format_of(dtype);
    const Real tiniest = ulp_of(0, dtype);
    const Real gap = ulp_of(1, dtype);
    magnitudes.insert(magnitudes.end(),
                      {real_infinity, real_nan, tiniest, 3 * tiniest, tiniest / gap, 0.1, 0.5,
                       0.5 - gap / 4, 1 - gap / 2, 1 + gap, 1.5, 2.5, 1 / gap - 0.5, 1 / gap + 1,
                       2 / gap - 1, 2 / gap, 0x1p31, 0x1p63, std::ldexp(2 - gap, format.bias)});
  } else {
    const Real top = std::ldexp(Real{1}, width - 1);
    magnitudes.insert(magnitudes.end(), {Real(width - 1), Real(width), top - 1, top});
  }
  Reals values;
  for (const Real magnitude : magnitudes) {
    for (const Real value : {magnitude, -magnitude}) {
      values.push_back(is_floating(dtype) ? round_to(value, dtype)
                                          : decode(encode(value, dtype), dtype));
    }
  }
  return values;
}

/// The operands of a function of one or two arguments, case by case.
struct Arguments {
  Reals first;
  Reals second;

  void add(Real a, Real b) {
    first.push_back(a);
    second.push_back(b);
  }

  /// Both as columns. A loop of one operand ignores the second.
  std::vector<Column> columns(DType dtype) const { return {{dtype, first}, {dtype, second}}; }
};

/// Each of `values` with each.
inline Arguments all_pairs(const Reals& values) {
  Arguments arguments;
  for (const Real a : values) {
    for (const Real b : values) {
      arguments.add(a, b);
    }
  }
  return arguments;
}

}  // namespace glueball::testing
