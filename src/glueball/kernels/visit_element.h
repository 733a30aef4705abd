#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// Calls `function` with a zero of the C++ type of the integer `dtype`. Bool counts as uint8.
template <class F>
void visit_integer(DType dtype, const F& function) {
  switch (dtype) {
    case DType::uint16:
      return function(std::uint16_t{0});
    case DType::uint32:
      return function(std::uint32_t{0});
    case DType::uint64:
      return function(std::uint64_t{0});
    case DType::int8:
      return function(std::int8_t{0});
    case DType::int16:
      return function(std::int16_t{0});
    case DType::int32:
      return function(std::int32_t{0});
    case DType::int64:
      return function(std::int64_t{0});
    default:
      return function(std::uint8_t{0});
  }
}

/// The same for any `dtype` but the 16-bit floats.
template <class F>
void visit_element(DType dtype, const F& function) {
  if (is_floating(dtype)) {
    dtype == DType::float32 ? function(0.0F) : function(0.0);
  } else {
    visit_integer(dtype, function);
  }
}

}  // namespace glueball::kernels
