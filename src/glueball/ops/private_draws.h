#pragma once

#include "glueball/engine/thread_state.h"
#include "glueball/ops/random.h"

namespace glueball::random {

/// While one lives, this thread's draws that name no generator come from a copy of the default
/// one. Other threads go on drawing from the original, which is never set back.
class PrivateDraws {
 public:
  PrivateDraws();

 private:
  Generator copy_;
  engine::Override<Generator*> drawing_;
};

}  // namespace glueball::random
