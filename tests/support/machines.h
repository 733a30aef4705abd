#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/kernels/target.h"

namespace glueball::testing {

/// Runs `check` on each SIMD target of this CPU, best first.
void for_each_target(FunctionRef<void(const SimdTarget&)> check);

/// Runs `check` on 1, 2 and 3 threads.
void for_each_thread_count(FunctionRef<void()> check);

/// Runs `check` in each setting that must give the same bits: every thread count on every target
/// with fused multiply-add, or on the only target of a CPU without it.
void for_each_equivalent_machine(FunctionRef<void()> check);

}  // namespace glueball::testing
