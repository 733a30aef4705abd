#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>

#include "glueball/data/assembly.h"

namespace glueball::data {

/// Threads that make a run of batches ahead of their use, and hand them over in order.
class Prefetcher {
 public:
  /// Makes one batch, as `assemble` does.
  using Job = std::function<std::optional<Assembled>(std::int64_t, FunctionRef<bool()>)>;

  /// The batches to make, and with how much.
  struct Options {
    std::int64_t start;
    std::int64_t stop;
    int workers;
    /// The most batches that are begun or finished, but not taken.
    int ahead;
  };

  Prefetcher(Job job, const Options& options);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Waits at most `patience`, and says whether `take` would now return at once.
  bool wait(std::chrono::milliseconds patience);
  /// The next batch. It is nothing if the workers are gone, after a fork or `retire_workers`, and
  /// the caller must then make this batch and the rest itself.
  std::optional<Assembled> take();

 private:
  class Crew;

  bool is_forked() const;

  std::unique_ptr<Crew> crew_;
  pid_t process_;
};

/// Ends all prefetching in this process for good, and returns when no worker is in a dataset's
/// code. An interpreter calls it before it exits.
void retire_workers();

}  // namespace glueball::data
