#include "glueball/kernels/math/reduce_angle.h"

#include <bit>
#include <cstdint>

#include "glueball/kernels/math/coefficients.h"

namespace glueball::kernels {
namespace {

using Int128 = __int128_t;
using Uint128 = __uint128_t;

// 64 bits of 2 / pi, of which the highest is worth 2^-position.
std::uint64_t two_over_pi_from(int position) {
  const int skipped = position + 63;
  const Uint128 pair =
      Uint128{two_over_pi_bits[skipped / 64]} << 64 | two_over_pi_bits[skipped / 64 + 1];
  return static_cast<std::uint64_t>(pair >> (64 - skipped % 64));
}

// angle * 2 / pi modulo 4, with 126 bits after the point. Higher bits of 2 / pi give whole turns.
Uint128 quarter_turns(double angle) {
  constexpr std::uint64_t leading_one = std::uint64_t{1} << 52;
  const auto bits = std::bit_cast<std::uint64_t>(angle);
  const Uint128 mantissa = (bits & (leading_one - 1)) | leading_one;
  const int exponent = static_cast<int>(bits >> 52) - 1023 - 52;
  return (mantissa * two_over_pi_from(exponent - 1) << 64) +
         mantissa * two_over_pi_from(exponent + 63) +
         (mantissa * two_over_pi_from(exponent + 127) >> 64);
}

}  // namespace

ReducedAngle reduce_huge_angle(double angle) {
  const Uint128 turns = quarter_turns(angle);
  const auto quadrant = static_cast<int>((turns + (Uint128{1} << 125)) >> 126);
  // No double is within 2^-62 of a multiple of pi / 2, so at least 64 of these bits are
  // significant.
  const Int128 fraction = static_cast<Int128>(turns << 2) >> 2;
  // With only 20 bits, its product with the first part of pi / 2 is exact.
  constexpr std::uint64_t top_20_bits = ~std::uint64_t{0} << 33;
  const auto top = std::bit_cast<double>(
      std::bit_cast<std::uint64_t>(static_cast<double>(fraction)) & top_20_bits);
  const auto rest = static_cast<double>(fraction - static_cast<Int128>(top));
  const auto& half_pi = Coefficients<double>::half_pi;
  const double large = top * half_pi[0];
  const double small = rest * half_pi[0] + (top + rest) * (half_pi[1] + half_pi[2]);
  const double sum = large + small;
  return {quadrant, sum * 0x1p-126, ((large - sum) + small) * 0x1p-126};
}

}  // namespace glueball::kernels
