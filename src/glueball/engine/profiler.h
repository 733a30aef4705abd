#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace glueball {

namespace engine {
struct Recording;
}

/// One timed piece of work.
struct ProfileEvent {
  /// An eager operator, a step of a plan, or the making of a plan.
  enum class Kind : std::uint8_t { eager, step, planning };

  Kind kind = Kind::eager;
  /// The operator's name; "matmul+add+relu" for a fused step; or "planning".
  std::string name;
  /// The path of the block that called the operator, or a fused step's first operator.
  std::string block;
  /// What it read and wrote in memory, each as in "float32 (2, 3)".
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  /// Threads are numbered from 1. A kernel's workers count as the thread that called it.
  int thread = 0;
  /// Since the profiler was made.
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds duration{};
};

/// The events of one name, added up.
struct ProfileRow {
  std::string name;
  std::int64_t calls = 0;
  std::chrono::nanoseconds total{};
};

/// Options of `Profiler`.
struct ProfilerOptions {
  /// Later events still count in `rows`, but are not kept. Each takes a few hundred bytes.
  std::size_t max_events = 1'000'000;
};

/// Times the arithmetic of all threads, from when it is made until `stop`. Views do none, and
/// deferred arithmetic counts when it runs. Any thread may use it, and several may be active.
class Profiler {
 public:
  explicit Profiler(ProfilerOptions options = {});
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Goes on after `stop`, adding to what it has. It does nothing to an active profiler.
  void start();
  /// Pauses. It does nothing to a stopped profiler.
  void stop();

  /// The events, in the order in which they ended. `save_chrome_trace` puts them in a file.
  std::vector<ProfileEvent> events() const;
  /// How many events were not kept.
  std::int64_t dropped_events() const;
  /// A row for each name, with the greatest total first.
  std::vector<ProfileRow> rows() const;
  /// The rows for people: calls, total, mean and share.
  std::string table() const;

 private:
  std::unique_ptr<engine::Recording> recording_;
};

}  // namespace glueball
