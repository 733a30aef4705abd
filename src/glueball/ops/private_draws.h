#pragma once

#include "glueball/engine/thread_state.h"
#include "glueball/ops/random.h"

namespace glueball::random {

/// While one lives, this thread's draws that name no generator come from a copy of the default
/// one. Other threads go on drawing from the original, which is never set back.
class PrivateDraws {
 public:
  PrivateDraws();
  /// Draws from `state` instead of from where the default generator stands.
  explicit PrivateDraws(Generator::State state);

  /// Whether anything has been drawn from the copy.
  bool has_drawn() const { return copy_.state() != start_; }

 private:
  Generator copy_;
  Generator::State start_ = copy_.state();
  engine::Override<Generator*> drawing_;
};

}  // namespace glueball::random
