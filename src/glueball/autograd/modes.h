#pragma once

namespace glueball::autograd {

/// Whether this thread's operators write the tape. A new thread's do not.
bool is_recording();

/// Whether this thread's layers behave as in training. A new thread's do not.
bool is_training();

/// Sets both of this thread's modes until the end of the scope.
class [[nodiscard]] ModeScope {
 public:
  /// The two modes.
  struct Modes {
    bool recording;
    bool training;
  };

  explicit ModeScope(Modes modes);
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope();

 private:
  Modes saved_;
};

/// Options of `record`.
struct RecordOptions {
  bool train_mode = true;
};

/// Options of `pause`.
struct PauseOptions {
  bool train_mode = false;
};

/// Writes the tape, in train mode, while the result lives: `const auto scope = record();`.
inline ModeScope record(RecordOptions options = {}) {
  return ModeScope({.recording = true, .training = options.train_mode});
}

/// Writes no tape, in predict mode, while the result lives.
inline ModeScope pause(PauseOptions options = {}) {
  return ModeScope({.recording = false, .training = options.train_mode});
}

/// Makes layers behave as in training while the result lives.
inline ModeScope train_mode() { return ModeScope({.recording = is_recording(), .training = true}); }

/// Makes layers behave as in prediction while the result lives.
inline ModeScope predict_mode() {
  return ModeScope({.recording = is_recording(), .training = false});
}

}  // namespace glueball::autograd
