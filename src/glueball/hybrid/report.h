#pragma once

#include <string>

#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/plan.h"

namespace glueball::hybrid {

/// While it lives, it collects what `explain` says about the graphs that this thread runs.
class Report {
 public:
  explicit Report(FunctionRef<std::string()> locate);

  /// This thread's report, or null.
  static Report* current();

  /// `cut` in words. It may call user code, so no graph may be locked.
  std::string describe(const engine::Cut& cut) const;
  /// Notes that `plan` is about to run.
  void add(const Plan& plan, const std::string& cause);
  /// All that was noted.
  std::string text() const;

 private:
  FunctionRef<std::string()> locate_;
  engine::Override<Report*> installed_;
  std::string text_;
  int plans_ = 0;
};

}  // namespace glueball::hybrid
