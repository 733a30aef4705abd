#pragma once

#include <functional>
#include <memory>

namespace glueball::python {

/// A Python context manager over one of the library's scoped guards. The guards themselves are kept
/// by the thread, so one object can be entered again, inside itself, or by several threads.
struct Context {
  /// Makes the guard.
  std::function<std::shared_ptr<void>()> open;
};

}  // namespace glueball::python
