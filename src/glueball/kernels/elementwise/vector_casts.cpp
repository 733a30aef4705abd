#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/elementwise/vector_casts.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/elementwise/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

using D = Tag<float>;
using Floats = hn::Vec<D>;
using Bytes = Lanes<std::uint8_t, D>;
using Halves = Lanes<std::uint16_t, D>;
using Words = Lanes<std::uint32_t, D>;
using Integers = Lanes<std::int32_t, D>;

constexpr hn::Rebind<std::uint8_t, D> bytes;
constexpr hn::Rebind<std::uint16_t, D> halves;
constexpr hn::Rebind<std::uint32_t, D> words;
constexpr hn::Rebind<std::int32_t, D> integers;

HWY_INLINE Words word(std::uint32_t value) { return hn::Set(words, value); }

HWY_INLINE Floats from_uint8(D d, Bytes x) { return hn::ConvertTo(d, hn::PromoteTo(integers, x)); }

HWY_INLINE Floats from_int32(D d, Integers x) { return hn::ConvertTo(d, x); }

HWY_INLINE Bytes to_bool(D d, Floats x) { return to_flags(d, hn::Not(x == hn::Zero(d))); }

// Highway saturates, but what it makes of a NaN depends on the target.
HWY_INLINE Integers to_int32(D /*d*/, Floats x) {
  return hn::ConvertTo(integers, hn::IfThenZeroElse(hn::IsNaN(x), x));
}

HWY_INLINE Bytes to_uint8(D d, Floats x) {
  const Floats bounded = hn::IfThenElseZero(x > hn::Zero(d), at_most(d, x, 255));
  return hn::DemoteTo(bytes, hn::ConvertTo(integers, bounded));
}

HWY_INLINE Halves low_halves(Words x) { return hn::TruncateTo(halves, x); }

// Drops the lowest bits, rounding to nearest even. A carry out of the mantissa raises the exponent,
// as far as infinity.
template <int Bits>
HWY_INLINE Words round_off(Words x) {
  const Words odd = hn::And(hn::ShiftRight<Bits>(x), word(1));
  return hn::ShiftRight<Bits>(x + word((1U << (Bits - 1)) - 1) + odd);
}

HWY_INLINE Floats from_bfloat16(D d, Halves x) {
  return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(words, x)));
}

HWY_INLINE Halves to_bfloat16(D d, Floats x) {
  // Rounding the payload of a NaN could turn it into infinity or zero.
  const Floats safe = hn::IfThenElse(hn::IsNaN(x), hn::BitCast(d, word(0x7fc00000)), x);
  return low_halves(round_off<16>(bits_of(d, safe)));
}

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

HWY_INLINE Floats from_float16(D d, Halves x) {
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), x));
}

HWY_INLINE Halves to_float16(D /*d*/, Floats x) {
  return hn::BitCast(halves, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), x));
}

#else  // Where Highway emulates float16, it knows no infinity or NaN, and it truncates.

constexpr int dropped_bits = 23 - 10;
constexpr std::uint32_t bias_difference = (127 - 15) << 23;
constexpr double lowest_normal = 0x1p-14;
constexpr double first_infinite = 0x1p16;

HWY_INLINE Floats from_float16(D d, Halves x) {
  const Words bits = hn::PromoteTo(words, x);
  const Words magnitude = hn::And(bits, word(0x7fff));
  const Floats normal =
      hn::BitCast(d, hn::ShiftLeft<dropped_bits>(magnitude) + word(bias_difference));
  const Floats subnormal =
      hn::ConvertTo(d, hn::BitCast(integers, magnitude)) * constant(d, 0x1p-24);
  const Floats finite = hn::IfThenElse(normal < constant(d, lowest_normal), subnormal, normal);
  const Floats top = hn::IfThenElseZero(normal >= constant(d, first_infinite), infinity(d));
  return flip_sign(d, hn::Or(finite, top), hn::BitCast(d, hn::ShiftLeft<16>(bits)));
}

HWY_INLINE Halves to_float16(D d, Floats x) {
  const Floats magnitude = at_most(d, hn::Abs(x), first_infinite);
  const Words normal = round_off<dropped_bits>(bits_of(d, magnitude) - word(bias_difference));
  // The last bit of 0.5 is worth the lowest subnormal, so the addition does the rounding.
  const Floats shifter = constant(d, 0.5);
  const Words subnormal = bits_of(d, magnitude + shifter) - bits_of(d, shifter);
  const auto is_subnormal = hn::RebindMask(words, magnitude < constant(d, lowest_normal));
  const Words bits = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(x)), word(0x7e00),
                                    hn::IfThenElse(is_subnormal, subnormal, normal));
  return low_halves(hn::Or(bits, hn::And(hn::ShiftRight<16>(bits_of(d, x)), word(0x8000))));
}

#endif

using Float64 = Tag<double>;

HWY_INLINE hn::Vec<Float64> to_float64(Float64 d, Lanes<float, Float64> x) {
  return hn::PromoteTo(d, x);
}

HWY_INLINE Lanes<float, Float64> from_float64(Float64 /*d*/, hn::Vec<Float64> x) {
  return hn::DemoteTo(hn::Rebind<float, Float64>(), x);
}

template <class Bits>
HWY_INLINE hn::Vec<Tag<Bits>> copy(Tag<Bits> /*d*/, hn::Vec<Tag<Bits>> x) {
  return x;
}

template <class Bits>
void add_copies(LoopTable& table) {
  for (const DType dtype : all_dtypes) {
    if (size_of(dtype) == sizeof(Bits)) {
      table.cast(dtype, dtype) = vector_loop<copy<Bits>>;
    }
  }
}

template <auto From, auto To>
void add_casts(LoopTable& table, DType dtype) {
  table.cast(dtype, DType::float32) = vector_loop<From>;
  table.cast(DType::float32, dtype) = vector_loop<To>;
}

}  // namespace

void add_vector_casts(LoopTable& table) {
  add_casts<from_uint8, to_bool>(table, DType::boolean);
  add_casts<from_uint8, to_uint8>(table, DType::uint8);
  add_casts<from_int32, to_int32>(table, DType::int32);
  add_casts<from_float16, to_float16>(table, DType::float16);
  add_casts<from_bfloat16, to_bfloat16>(table, DType::bfloat16);
  add_casts<from_float64, to_float64>(table, DType::float64);
  add_copies<std::uint8_t>(table);
  add_copies<std::uint16_t>(table);
  add_copies<std::uint32_t>(table);
  add_copies<std::uint64_t>(table);
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
