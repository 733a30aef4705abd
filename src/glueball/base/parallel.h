#pragma once

#include <cstdint>

#include "glueball/base/function_ref.h"
#include "glueball/base/threads.h"

namespace glueball {

/// Calls `task(i)` for each `i` in `[0, count)` on the pool and the calling thread, and rethrows
/// the first exception. Each thread starts on a contiguous share and then helps the others. While
/// the pool is busy, with this call's parent or with another thread's, the caller works alone.
void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> task);

/// Cuts `[0, count)` into ranges that start at multiples of `grain`, and calls `task(first, last)`
/// for each in parallel. The cuts depend on the thread count, so they must not shape any sum.
void parallel_ranges(std::int64_t count, std::int64_t grain,
                     FunctionRef<void(std::int64_t, std::int64_t)> task);

}  // namespace glueball
