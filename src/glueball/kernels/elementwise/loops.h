#pragma once

#include <cstddef>
#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// Loops work on whole granules of this many elements, which is a whole number of vectors on every
/// target. The evaluator pads the last one, so a tail goes through the same code as the rest.
inline constexpr std::int64_t granule = 16;

/// One operand of a loop. It is aligned only to its element.
struct Source {
  const std::byte* data;
  /// Bytes from one granule to the next: zero for an operand that is the same everywhere.
  std::int64_t step;
};

/// Computes `granules` dense granules of `out`, which may be the very memory of a source that has
/// the same element size. Padding holds arbitrary bits, and no input may trap.
using Loop = void (*)(std::byte* out, const Source* sources, std::int64_t granules);

/// What a loop computes, with NumPy's meaning. Its operands and its result share one dtype, except
/// as noted. A bool is a byte that holds 0 or 1.
enum class Opcode : std::uint8_t {
  // Integers and floats. Integers wrap, and their division by zero gives 0.
  negative,
  abs,
  sign,
  add,
  subtract,
  multiply,
  floor_divide,
  remainder,
  pow,
  // Bools, integers and floats. A NaN on either side gives NaN, and -0 is less than +0.
  maximum,
  minimum,
  // The same dtypes, with a bool result.
  equal,
  not_equal,
  less,
  less_equal,
  // The same dtypes: `condition ? a : b`, where the first operand is a bool.
  select,
  // Bools and integers. Shifts are for integers; a count past the width shifts everything out.
  bitwise_invert,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  shift_left,
  shift_right,
  // Floats, with a bool result.
  isnan,
  isinf,
  isfinite,
  signbit,
  // Floats, exact or rounded once.
  divide,
  sqrt,
  multiply_add,  // a * b + c, fused where the target can
  floor,
  ceil,
  trunc,
  round,
  copysign,
  nextafter,
  relu,           // maximum(a, +0)
  keep_positive,  // b > 0 ? a : 0, the gradient of relu
  // Floats, by our own approximations.
  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  logaddexp,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  atan2,
  hypot,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erf,
  erfc,
  gelu,
  gelu_gradient,  // a times the slope at b
  gelu_tanh,
  gelu_tanh_gradient,
  sigmoid,
};

/// The current target's loop for `opcode` on operands of `dtype`, or null if there is none. The
/// 16-bit floats have only `select`: they are cast to float32 and back.
Loop find_loop(Opcode opcode, DType dtype);

/// The current target's loop that converts `from` to `to`, or copies if they are the same.
///
/// Conversion to a float rounds once, to nearest even. A float becomes an integer by truncation,
/// saturating at the ends of the range, with 0 for NaN. Integers wrap. Nonzero is true.
Loop find_cast(DType from, DType to);

}  // namespace glueball::kernels
