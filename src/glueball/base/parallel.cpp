#include "glueball/base/parallel.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "glueball/base/dims.h"
#include "glueball/base/float_environment.h"

namespace glueball {
namespace {

/// Spins until `done()` or for longer than the usual gap between two operators, since waking a
/// sleeping thread takes longer than many operators do.
void spin_until(FunctionRef<bool()> done) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!done() && std::chrono::steady_clock::now() < deadline) {
#if defined(__x86_64__)
    _mm_pause();
#endif
  }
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
    if (thread >= shares_.size()) {
      return;
    }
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
    start_workers(threads - 1);
    job_ = &job;
    ++generation_;
    generation_.notify_all();
    job.work(0);
    job_ = nullptr;
    spin_until([&] { return visitors_ == 0; });
    for (int visitors = visitors_; visitors != 0; visitors = visitors_) {
      visitors_.wait(visitors);
    }
    busy_.store(false, std::memory_order_release);
  }

 private:
  void start_workers(int count) noexcept {
    try {
      for (; workers_ < count; ++workers_) {
        std::thread([this, thread = workers_ + 1] { serve(thread); }).detach();
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      // The threads that exist take the shares of those that the system refused.
    }
  }

  [[noreturn]] void serve(int thread) {
    const StandardFloatEnvironment environment;
    for (;;) {
      const int generation = generation_;
      ++visitors_;
      if (Job* job = job_) {
        job->work(thread);
      }
      if (--visitors_ == 0) {
        visitors_.notify_one();
      }
      if (thread < num_threads()) {
        spin_until([&] { return generation_ != generation; });
      }
      generation_.wait(generation);
    }
  }

  std::atomic<bool> busy_ = false;
  int workers_ = 0;
  // Sequentially consistent: a worker either is counted before the job is withdrawn, or misses it.
  std::atomic<Job*> job_ = nullptr;
  std::atomic<int> visitors_ = 0;
  std::atomic<int> generation_ = 0;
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
