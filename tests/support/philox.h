#pragma once

#include <Random123/philox.h>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace glueball::testing {

/// The numbers of one draw, from Random123's Philox and libm, one at a time.
struct PhiloxStream {
  std::uint64_t seed;
  std::uint64_t draw;

  /// Word `i`, for `i` below 2^34.
  std::uint32_t word32(std::uint64_t i) const {
    const auto low = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
    const philox4x32_ctr_t counter = {{low(i / 4), 0, low(draw), low(draw >> 32)}};
    const philox4x32_key_t key = {{low(seed), low(seed >> 32)}};
    return philox4x32(counter, key)[i % 4];
  }

  std::uint64_t word64(std::uint64_t i) const {
    return word32(2 * i) | std::uint64_t{word32(2 * i + 1)} << 32;
  }

  /// Element `i` of a uniform draw of `T`.
  template <class T>
  T unit(std::uint64_t i) const {
    return sizeof(T) == 4 ? std::ldexp(word32(i) >> 8, -24) : std::ldexp(word64(i) >> 11, -53);
  }

  /// Element `i` of a normal draw of `T`, before it is rounded to that.
  template <class T>
  double normal(std::uint64_t i) const {
    const long double radius = std::sqrt(-2 * std::log(1.0L - unit<T>(i / 2 * 2)));
    const long double angle = 2 * std::numbers::pi_v<long double> * unit<T>(i / 2 * 2 + 1);
    return static_cast<double>(radius * (i % 2 == 0 ? std::cos(angle) : std::sin(angle)));
  }
};

}  // namespace glueball::testing
