#pragma once

#include <cstdint>

namespace glueball {

/// The memory that the process holds in copies of parameters, rearranged as kernels read them.
std::int64_t packed_bytes();

}  // namespace glueball
