#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace glueball::io {

/// Something whose place a checkpoint keeps, such as a data loader in the middle of an epoch.
class Resumable {
 public:
  virtual ~Resumable() = default;

  /// All that is needed to go on from here, as UTF-8 text.
  virtual std::string save_state() const = 0;

  /// Raises if `state` is damaged or does not fit this object, and changes nothing. Calling the
  /// result restores the state and cannot fail, so that a load of many things is all or nothing.
  [[nodiscard]] virtual std::function<void()> prepare_restore(std::string_view state) = 0;

  /// Both steps at once.
  void restore_state(std::string_view state) { prepare_restore(state)(); }
};

}  // namespace glueball::io
