#include <bit>
#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>

#include "glueball/kernels/elementwise/loop_table.h"
#include "glueball/kernels/elementwise/scalar_loop.h"

namespace glueball::kernels {
namespace {

template <class From, class To>
To convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To>) {
    using Limits = std::numeric_limits<To>;
    // The highest integer may round up to a power of two here, which is the first to saturate.
    if (value >= static_cast<From>(Limits::max())) {
      return Limits::max();
    }
    if (value <= static_cast<From>(Limits::min())) {
      return Limits::min();
    }
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <class From>
Flag is_nonzero(From value) {
  return value != 0;
}

// Rounding to odd truncates, and sets the last bit if anything was lost. A later rounding to at
// least two bits fewer then gives what rounding the original would have.
template <class From>
double to_odd_double(From value) {
  if constexpr (std::integral<From> && sizeof(From) == 8) {
    constexpr From beyond_double = (1 << 11) - 1;
    const auto rounded = static_cast<double>(value);
    if (std::abs(rounded) >= 0x1p53 && (value & beyond_double) != 0) {
      return static_cast<double>((value & ~beyond_double) | (beyond_double + 1));
    }
  }
  return static_cast<double>(value);
}

template <class From>
float to_odd_float(From value) {
  const double wide = to_odd_double(value);
  const auto nearest = static_cast<float>(wide);
  const std::uint32_t truncated =
      std::bit_cast<std::uint32_t>(nearest) - std::uint32_t{std::abs(nearest) > std::abs(wide)};
  return std::bit_cast<float>(truncated | std::uint32_t{nearest != wide});
}

void through_float32(Loop first, Loop second, DType to, std::byte* out, Source source,
                     std::int64_t granules) {
  std::array<std::byte, granule * sizeof(float)> floats;
  const Source middle = {floats.data(), 0};
  for (; granules > 0; --granules, source.data += source.step, out += granule * size_of(to)) {
    first(floats.data(), &source, 1);
    second(out, &middle, 1);
  }
}

// Float32 holds every 16-bit float exactly.
template <DType Half, DType To>
void from_half(std::byte* out, const Source* sources, std::int64_t granules) {
  through_float32(find_cast(Half, DType::float32), find_cast(DType::float32, To), To, out, *sources,
                  granules);
}

template <class From, DType Half>
void to_half(std::byte* out, const Source* sources, std::int64_t granules) {
  through_float32(scalar_loop<to_odd_float<From>>, find_cast(DType::float32, Half), Half, out,
                  *sources, granules);
}

// The low bits of an integer do not depend on its sign, so two dtypes share each wrapping loop.
template <class From, class To>
constexpr Loop cast_loop() {
  if constexpr (std::integral<From> && std::signed_integral<To>) {
    return cast_loop<From, std::make_unsigned_t<To>>();
  } else if constexpr (std::signed_integral<From> && std::integral<To> &&
                       sizeof(To) <= sizeof(From)) {
    return cast_loop<std::make_unsigned_t<From>, To>();
  } else {
    return scalar_loop<convert<From, To>>;
  }
}

template <class From, class... To>
void add_casts_from(LoopTable& table, DType from) {
  ((table.cast(from, dtype_of<To>()) = cast_loop<From, To>()), ...);
  table.cast(from, DType::boolean) = scalar_loop<is_nonzero<From>>;
  if constexpr (!std::same_as<From, float>) {
    table.cast(from, DType::float16) = to_half<From, DType::float16>;
    table.cast(from, DType::bfloat16) = to_half<From, DType::bfloat16>;
  }
}

template <DType To>
void add_casts_from_halves(LoopTable& table) {
  if constexpr (To != DType::float32) {
    table.cast(DType::float16, To) = from_half<DType::float16, To>;
    table.cast(DType::bfloat16, To) = from_half<DType::bfloat16, To>;
  }
}

template <class... Number>
void add_casts_among(LoopTable& table) {
  add_casts_from<Flag, Number...>(table, DType::boolean);
  (add_casts_from<Number, Number...>(table, dtype_of<Number>()), ...);
  (add_casts_from_halves<dtype_of<Number>()>(table), ...);
}

}  // namespace

void add_scalar_casts(LoopTable& table) {
  add_casts_among<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
                  std::int16_t, std::int32_t, std::int64_t, float, double>(table);
  add_casts_from_halves<DType::boolean>(table);
  table.cast(DType::float16, DType::bfloat16) = from_half<DType::float16, DType::bfloat16>;
  table.cast(DType::bfloat16, DType::float16) = from_half<DType::bfloat16, DType::float16>;
}

}  // namespace glueball::kernels
