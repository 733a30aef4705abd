#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "glueball/base/small_vector.h"

namespace glueball {

/// Plain integers, one for each axis: extents, strides, axis numbers or a window's sizes.
using Dims = SmallVector<std::int64_t, 6>;

/// The most axes that a tensor can have.
inline constexpr int max_rank = 32;

/// The most elements that a tensor can have. It leaves sizes in bytes far from overflow.
inline constexpr std::int64_t max_elements = std::int64_t{1} << 48;

/// The product of `dims`.
inline std::int64_t product(const Dims& dims) {
  std::int64_t result = 1;
  for (const std::int64_t extent : dims) {
    result *= extent;
  }
  return result;
}

/// `a / b` rounded up, for `a >= 0` and `b > 0`.
constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// The least multiple of `b` that is at least `a`.
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

/// Raises, in the name of `who`, unless `dims` is a shape that a tensor can have.
void check_shape(std::string_view who, const Dims& dims);

/// `axis` counted from the front. Raises in the name of `who` unless `-rank <= axis < rank`.
int normalize_axis(std::string_view who, std::int64_t axis, int rank);

/// Each of `axes` counted from the front, in the given order. A repeated axis raises.
Dims normalize_axes(std::string_view who, const Dims& axes, int rank);

/// The shape that `a` and `b` broadcast to. Raises in the name of `who` if there is none.
Dims broadcast_dims(std::string_view who, const Dims& a, const Dims& b);

/// `dims` as Python writes a tuple: `(2, 3)`, `(2,)` or `()`.
std::string to_string(const Dims& dims);

}  // namespace glueball
