#include "glueball/data/prefetcher.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <tuple>

#include "glueball/base/thread_limit.h"

namespace glueball::data {
namespace {

constinit std::atomic<bool> retired = false;
constinit std::atomic<int> busy_workers = 0;

/// Counts a worker as busy. It must look at `retired` only once it is counted.
struct Shift {
  Shift() { ++busy_workers; }
  Shift(const Shift&) = delete;
  Shift& operator=(const Shift&) = delete;
  ~Shift() {
    --busy_workers;
    busy_workers.notify_all();
  }
};

}  // namespace

// No batch is made or destroyed under the lock, as either may wait for an interpreter's own lock.
class Prefetcher::Crew {
 public:
  Crew(Job job, const Options& options)
      : job_(std::move(job)),
        stop_(options.stop),
        next_to_make_(options.start),
        next_to_take_(options.start),
        slots_(std::min<std::int64_t>(options.ahead, options.stop - options.start)) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      closed_ = true;
    }
    has_room_.notify_all();
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  // Apart from the constructor, so that the destructor runs if the system refuses a thread.
  void hire(int workers) {
    for (std::int64_t i = 0; i < std::min<std::int64_t>(workers, std::ssize(slots_)); ++i) {
      threads_.emplace_back([this] { work(); });
    }
  }

  bool wait(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return has_batch_.wait_for(lock, patience, [&] { return is_settled(); });
  }

  std::optional<Assembled> take() {
    std::unique_lock lock(mutex_);
    has_batch_.wait(lock, [&] { return is_settled(); });
    if (!slot(next_to_take_)) {
      return std::nullopt;
    }
    std::optional<Assembled> batch = std::exchange(slot(next_to_take_++), std::nullopt);
    lock.unlock();
    has_room_.notify_one();
    return batch;
  }

 private:
  std::optional<Assembled>& slot(std::int64_t batch) { return slots_[batch % std::ssize(slots_)]; }
  bool is_settled() { return slot(next_to_take_).has_value() || abandoned_; }
  bool can_begin() const {
    return !abandoned_ && next_to_make_ < std::min(stop_, next_to_take_ + std::ssize(slots_));
  }

  void work() {
    // The pool belongs to the model, which would run alone whenever a worker had taken it.
    const ThreadLimit single(1);
    std::unique_lock lock(mutex_);
    for (;;) {
      has_room_.wait(lock, [&] { return closed_ || can_begin(); });
      if (closed_) {
        return;
      }
      const std::int64_t batch = next_to_make_++;
      lock.unlock();
      std::optional<Assembled> made = make(batch);
      lock.lock();
      abandoned_ = abandoned_ || !made;
      slot(batch).swap(made);
      has_batch_.notify_one();
    }
  }

  std::optional<Assembled> make(std::int64_t batch) {
    const Shift shift;
    const auto is_unwanted = [&] { return closed_ || retired; };
    try {
      return is_unwanted() ? std::nullopt : job_(batch, is_unwanted);
    } catch (...) {
      return Assembled{.error = std::current_exception()};
    }
  }

  Job job_;
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::condition_variable has_batch_;
  std::int64_t stop_;
  std::int64_t next_to_make_;
  std::int64_t next_to_take_;
  std::vector<std::optional<Assembled>> slots_;
  std::atomic<bool> closed_ = false;
  /// Whether a worker gave a batch up.
  bool abandoned_ = false;
  std::vector<std::thread> threads_;
};

Prefetcher::Prefetcher(Job job, const Options& options)
    : crew_(std::make_unique<Crew>(std::move(job), options)), process_(getpid()) {
  [[maybe_unused]] static const int hooked =
      pthread_atfork(nullptr, nullptr, [] { busy_workers = 0; });
  crew_->hire(options.workers);
}

Prefetcher::~Prefetcher() {
  if (is_forked()) {
    // The threads are not in this process, and one of them may have held the lock.
    std::ignore = crew_.release();
  }
}

bool Prefetcher::is_forked() const { return getpid() != process_; }

bool Prefetcher::wait(std::chrono::milliseconds patience) {
  return is_forked() || crew_->wait(patience);
}

std::optional<Assembled> Prefetcher::take() { return is_forked() ? std::nullopt : crew_->take(); }

void retire_workers() {
  retired = true;
  for (int busy = busy_workers; busy > 0; busy = busy_workers) {
    busy_workers.wait(busy);
  }
}

}  // namespace glueball::data
