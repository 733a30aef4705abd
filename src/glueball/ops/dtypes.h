#pragma once

#include <span>

#include "glueball/engine/tensor.h"

// The array API standard's questions about dtypes.

namespace glueball {

/// The limits of a float dtype.
struct FloatInfo {
  int bits = 0;
  /// The distance from 1 to the next value above it.
  double eps = 0;
  /// The finite extremes.
  double max = 0;
  double min = 0;
  double smallest_normal = 0;
  DType dtype = DType::float32;
};

/// The limits of an integer dtype.
struct IntegerInfo {
  int bits = 0;
  std::uint64_t max = 0;
  std::int64_t min = 0;
  DType dtype = DType::int64;
};

/// The limits of `dtype`, which must be a float.
FloatInfo finfo(DType dtype);

/// The limits of `dtype`, which must be an integer.
IntegerInfo iinfo(DType dtype);

/// Whether `from` with `to` promotes to `to`. Every integer thus casts to every float.
bool can_cast(DType from, DType to);

/// Whether `dtype` is of the `kind` "bool", "signed integer", "unsigned integer", "integral",
/// "real floating", "complex floating" or "numeric".
bool isdtype(DType dtype, std::string_view kind);

/// The dtype that `operands` and tensors of `dtypes` promote to. Numbers count only by their kind.
DType result_type(std::span<const Tensor> operands, std::span<const DType> dtypes = {});
DType result_type(const Operand& a, const Operand& b);

}  // namespace glueball
