#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace glueball {

/// The type of a tensor's elements. The 16-bit floats compute in float32 and round once for each
/// operator.
enum class DType : std::uint8_t {
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};

/// Every dtype, in the order of the enumeration.
inline constexpr std::array all_dtypes = {
    DType::boolean,  DType::uint8,   DType::uint16, DType::uint32, DType::uint64,
    DType::int8,     DType::int16,   DType::int32,  DType::int64,  DType::float16,
    DType::bfloat16, DType::float32, DType::float64};

/// Whether `dtype` is one of the four unsigned integers.
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }

/// Whether `dtype` is a signed or an unsigned integer. Bool is not.
constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }

/// Whether `dtype` is one of the four floats.
constexpr bool is_floating(DType dtype) { return dtype >= DType::float16; }

/// Whether `dtype` is float16 or bfloat16.
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

/// The dtype in which arithmetic on `dtype` is carried out.
constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? DType::float32 : dtype; }

/// The bytes in one element.
constexpr std::int64_t size_of(DType dtype) {
  constexpr std::array<std::uint8_t, all_dtypes.size()> sizes = {1, 1, 2, 4, 8, 1, 2,
                                                                 4, 8, 2, 2, 4, 8};
  return sizes[static_cast<std::size_t>(dtype)];
}

/// A C++ type that a tensor's elements can be read as or made from.
template <class T>
concept Element = std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

/// The dtype whose elements are `T`s.
template <Element T>
constexpr DType dtype_of() {
  if (std::same_as<T, bool>) {
    return DType::boolean;
  }
  if (std::floating_point<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  }
  const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
  return all_dtypes[static_cast<int>(narrowest) + __builtin_ctz(sizeof(T))];
}

/// The dtype of a result computed from tensors of `a` and `b`. It is NumPy's, except that an
/// integer with a float gives that float, and float16 with bfloat16 gives float32.
DType promote_types(DType a, DType b);

/// NumPy's name for `dtype`, such as "float32" or "bool".
std::string_view to_string(DType dtype);

/// The dtype called `name`. An unknown name raises.
DType parse_dtype(std::string_view name);

}  // namespace glueball
