#include "glueball/autograd/modes.h"

#include "glueball/engine/thread_state.h"

namespace glueball::autograd {

using engine::thread_state;

bool is_recording() { return thread_state.recording; }

bool is_training() { return thread_state.training; }

ModeScope::ModeScope(Modes modes)
    : saved_{std::exchange(thread_state.recording, modes.recording),
             std::exchange(thread_state.training, modes.training)} {}

ModeScope::~ModeScope() {
  thread_state.recording = saved_.recording;
  thread_state.training = saved_.training;
}

}  // namespace glueball::autograd
