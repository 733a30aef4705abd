#pragma once

namespace glueball::fitting {

/// While one lives, the first SIGINT or SIGTERM is only noted, and a second one acts as it would
/// have. When the last of them ends, the noted signal is raised again.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

  /// Whether a signal was noted.
  bool pending() const;
};

}  // namespace glueball::fitting
