#pragma once

#include "glueball/engine/thread_state.h"

namespace glueball {

/// The result of an operator that has nothing to do. Like any other, it is on the tape only if the
/// tape is recording.
inline Tensor unchanged(const Tensor& x) {
  return engine::thread_state.recording ? x : Tensor(x.value());
}

}  // namespace glueball
