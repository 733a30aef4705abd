#pragma once

#include <cstddef>
#include <cstdint>

#include "glueball/base/memory.h"

namespace glueball::kernels {

/// Asks for `count` elements to be brought into L2. GCC drops the call of a function that does
/// nothing but prefetch, so such a caller must be `always_inline` too.
template <class T>
[[gnu::always_inline]] inline void prefetch_elements(const T* data, std::int64_t count) {
  constexpr std::int64_t line = block_alignment / sizeof(T);
  for (std::int64_t i = 0; i < count; i += line) {
    __builtin_prefetch(data + i, 0, 2);
  }
}

}  // namespace glueball::kernels
