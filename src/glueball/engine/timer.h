#pragma once

#include <atomic>

#include "glueball/base/function_ref.h"
#include "glueball/engine/profiler.h"

namespace glueball::engine {

/// Whether any profiler is active. Only `Profiler` writes it.
inline constinit std::atomic<bool> profiling = false;

/// Runs `work`, and gives the active profilers its time and what `describe` says of it.
void run_for_profilers(FunctionRef<void()> work, FunctionRef<ProfileEvent()> describe);

/// Runs `work`. Only if a profiler is active is it timed, and `describe` called.
template <class Work, class Describe>
void timed(const Work& work, const Describe& describe) {
  if (profiling.load(std::memory_order_relaxed)) [[unlikely]] {
    run_for_profilers(work, describe);
  } else {
    work();
  }
}

}  // namespace glueball::engine
