#pragma once

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>

namespace glueball {

/// A progress bar on one line of a terminal, which it clears again at the end. Anywhere else, as in
/// a log, it writes nothing.
class ProgressBar {
 public:
  /// A bar for `total` steps.
  ProgressBar(std::string title, std::int64_t total, std::FILE* stream = stderr);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Counts steps that were done earlier, and so say nothing of the time that is left.
  void skip(std::int64_t steps);
  /// Counts one step, and shows `status` after the bar. It redraws at most ten times a second.
  void advance(const std::string& status = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::string title_;
  std::int64_t total_;
  std::int64_t done_ = 0;
  std::int64_t skipped_ = 0;
  std::FILE* terminal_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point next_drawing_ = started_;
};

}  // namespace glueball
