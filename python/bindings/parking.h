#pragma once

#include <unistd.h>

namespace glueball::python {

/// `c_function()`. When the interpreter exits, it ends a daemon thread by unwinding its stack,
/// through frames of ours that would then drop Python objects without the GIL. Like Python 3.14, we
/// park the thread instead.
template <class Function>
auto parking_at_exit(Function c_function) noexcept {
  try {
    return c_function();
  } catch (...) {
    for (;;) {
      pause();
    }
  }
}

}  // namespace glueball::python
