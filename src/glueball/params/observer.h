#pragma once

#include "glueball/params/parameter.h"

namespace glueball {

/// Stands between a thread and all parameters, so that a trace sees their use and changes none.
class ParameterObserver {
 public:
  /// What `parameter.data()` returns. The slot's own value is `parameter.stored()`.
  virtual Tensor on_read(const Parameter& parameter) = 0;
  /// Takes the place of `set_data` and `update_state`, once they have checked `value`.
  virtual void on_update(const Parameter& parameter, const Tensor& value) = 0;

 protected:
  ~ParameterObserver() = default;
};

/// This thread's observer, or null. Install one with `engine::Override`.
inline constinit thread_local ParameterObserver* parameter_observer = nullptr;

/// Keeps this thread from running initialisers, while it builds layers whose values exist already.
inline constinit thread_local bool initializers_suspended = false;

}  // namespace glueball
