#include "glueball/base/parallel.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>
#include <vector>

#include "glueball/base/dims.h"
#include "glueball/base/float_environment.h"

namespace glueball {
namespace {

/// Returns when `word` is no longer `old`. It spins for longer than the usual gap between two
/// operators before it sleeps, since waking a thread takes longer than many operators do.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  constexpr auto patience = std::chrono::microseconds(200);
  // Reading the clock takes as long as a look does, and most waits are over before the first.
  constexpr int looks = 32;
  const auto changes_soon = [&] {
    for (int i = 0; i < looks; ++i) {
      if (word.load(std::memory_order_acquire) != old) {
        return true;
      }
#if defined(__x86_64__)
      _mm_pause();
#endif
    }
    return false;
  };
  if (changes_soon()) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    if (changes_soon()) {
      return;
    }
  }
  word.wait(old);
}

/// One call of `parallel_for`.
class Job {
 public:
  Job(std::int64_t count, int threads, FunctionRef<void(std::int64_t)> task) : task_(task) {
    shares_.reserve(threads);
    for (int i = 0; i < threads; ++i) {
      shares_.emplace_back(Share{count * i / threads, count * (i + 1) / threads});
    }
  }

  void work(std::size_t thread) noexcept {
    try {
      for (std::size_t i = 0; i < shares_.size(); ++i) {
        Share& share = shares_[(thread + i) % shares_.size()];
        const std::atomic_ref next(share.next);
        for (std::int64_t index = next++; index < share.end; index = next++) {
          task_(index);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) {
        error_ = std::current_exception();
      }
    }
  }

  void rethrow() const {
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  struct alignas(64) Share {
    std::int64_t next;
    std::int64_t end;
  };

  FunctionRef<void(std::int64_t)> task_;
  SmallVector<Share, 16> shares_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
};

/// One worker's cache line, through which it is offered jobs. No line is shared by all threads, and
/// a worker that is offered nothing stays asleep.
class alignas(64) Mailbox {
 public:
  void offer(Job& job) {
    job_ = &job;
    offer_ += phases;
    ticket_ = offer_;
    ticket_.notify_one();
  }

  /// Takes the offer back or, if the worker has accepted it, waits until that is done.
  void settle() {
    std::uint32_t seen = ticket_;
    if (seen == offer_ && ticket_.compare_exchange_strong(seen, offer_ + settled)) {
      return;
    }
    if (seen == offer_ + accepted) {
      await_change(ticket_, seen);
    }
  }

  [[noreturn]] void serve(std::size_t thread) {
    const StandardFloatEnvironment environment;
    for (;;) {
      std::uint32_t seen = ticket_;
      if (seen % phases != offered) {
        await_change(ticket_, seen);
      } else if (ticket_.compare_exchange_strong(seen, seen + accepted)) {
        job_->work(thread);
        ticket_ = seen + settled;
        ticket_.notify_one();
      }
    }
  }

 private:
  // A ticket is the job's number times `phases`, plus its phase. The number lets a worker that woke
  // too late for one job see that it was wanted, and stay awake for the next.
  static constexpr std::uint32_t offered = 0;
  static constexpr std::uint32_t accepted = 1;
  static constexpr std::uint32_t settled = 2;
  static constexpr std::uint32_t phases = 4;

  std::atomic<std::uint32_t> ticket_ = settled;
  std::uint32_t offer_ = 0;
  Job* job_ = nullptr;
};

/// The worker threads. The caller never waits for one to wake: a late worker finds no job.
class Pool {
 public:
  static Pool& instance() {
    // Never destroyed, as the workers are detached. A forked child has none, and starts afresh.
    static Pool* const pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  void run(Job& job, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) {
      job.work(0);
      return;
    }
    const std::size_t helpers = start_workers(threads - 1);
    for (std::size_t i = 0; i < helpers; ++i) {
      mailboxes_[i]->offer(job);
    }
    job.work(0);
    for (std::size_t i = 0; i < helpers; ++i) {
      mailboxes_[i]->settle();
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  /// Returns how many of those workers there are.
  std::size_t start_workers(std::size_t wanted) noexcept {
    try {
      mailboxes_.reserve(wanted);
      while (mailboxes_.size() < wanted) {
        auto mailbox = std::make_unique<Mailbox>();
        std::thread(&Mailbox::serve, mailbox.get(), mailboxes_.size() + 1).detach();
        mailboxes_.push_back(std::move(mailbox));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The threads that exist take the shares of those that the system refused.
    }
    return std::min(wanted, mailboxes_.size());
  }

  std::atomic<bool> busy_ = false;
  std::vector<std::unique_ptr<Mailbox>> mailboxes_;
};

}  // namespace

void parallel_for(std::int64_t count, FunctionRef<void(std::int64_t)> task) {
  const int threads = static_cast<int>(std::min<std::int64_t>(count, num_threads()));
  if (threads <= 1) {
    for (std::int64_t i = 0; i < count; ++i) {
      task(i);
    }
    return;
  }
  Job job(count, threads, task);
  Pool::instance().run(job, threads);
  job.rethrow();
}

void parallel_ranges(std::int64_t count, std::int64_t grain,
                     FunctionRef<void(std::int64_t, std::int64_t)> task) {
  if (count <= grain || num_threads() == 1) {
    if (count > 0) {
      task(0, count);
    }
    return;
  }
  // Several ranges a thread, so that a thread that is held up can be helped.
  const std::int64_t grains = ceil_div(count, grain);
  const std::int64_t ranges = std::min(grains, std::int64_t{4} * num_threads());
  parallel_for(ranges, [&](std::int64_t i) {
    task(grains * i / ranges * grain, std::min(count, grains * (i + 1) / ranges * grain));
  });
}

}  // namespace glueball
