#pragma once

#include <string>

#include "glueball/engine/profiler.h"

namespace glueball {

/// Writes the events of `profiler` to `path` in Chrome's trace format, which Perfetto also shows.
/// If that fails, an older file stays whole.
void save_chrome_trace(const Profiler& profiler, const std::string& path);

}  // namespace glueball
