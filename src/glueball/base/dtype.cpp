#include "glueball/base/dtype.h"

#include "glueball/base/fail.h"

namespace glueball {

DType promote_types(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == DType::float16 && high == DType::bfloat16) {
    return DType::float32;
  }
  const bool mixed_signs = is_unsigned(low) && is_integer(high) && !is_unsigned(high);
  if (!mixed_signs || size_of(high) > size_of(low)) {
    return high;
  }
  switch (low) {
    case DType::uint8:
      return DType::int16;
    case DType::uint16:
      return DType::int32;
    case DType::uint32:
      return DType::int64;
    default:
      return DType::float64;
  }
}

std::string_view to_string(DType dtype) {
  constexpr std::array<std::string_view, all_dtypes.size()> names = {
      "bool",  "uint8", "uint16",  "uint32",   "uint64",  "int8",   "int16",
      "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  return names[static_cast<std::size_t>(dtype)];
}

DType parse_dtype(std::string_view name) {
  std::string known;
  for (const DType dtype : all_dtypes) {
    if (to_string(dtype) == name) {
      return dtype;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", dtype);
  }
  fail<TypeError>("the dtype '{}' is not supported; the dtypes are {}", name, known);
}

}  // namespace glueball
