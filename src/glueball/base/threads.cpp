#include "glueball/base/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "glueball/base/fail.h"
#include "glueball/base/thread_limit.h"
#include "glueball/base/thread_share.h"

namespace glueball {
namespace {

constexpr int max_threads = 1024;

constinit thread_local int limit = max_threads;

constinit std::atomic<bool> count_was_chosen = false;

int default_thread_count() {
  if (const char* setting = std::getenv("OMP_NUM_THREADS")) {
    // OpenMP allows a list, whose first entry is for the outermost level.
    const auto count = std::strtol(setting, nullptr, 10);
    if (count > 0) {
      count_was_chosen = true;
      return static_cast<int>(std::min<std::int64_t>(count, max_threads));
    }
  }
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::atomic<int>& thread_count() {
  static std::atomic<int> count = default_thread_count();
  return count;
}

int checked(std::string_view who, int count) {
  if (count < 1 || count > max_threads) {
    fail("{}: the count must be from 1 to {}, not {}", who, max_threads, count);
  }
  return count;
}

}  // namespace

int num_threads() { return std::min(limit, thread_count().load(std::memory_order_relaxed)); }

void set_num_threads(int count) {
  thread_count() = checked("set_num_threads", count);
  count_was_chosen = true;
}

void share_default_threads(int processes) {
  const int count = thread_count();
  if (!count_was_chosen) {
    thread_count() = std::max(1, count / processes);
  }
}

ThreadLimit::ThreadLimit(int count) : outer_(limit) {
  limit = std::min(limit, checked("thread limit", count));
}

ThreadLimit::~ThreadLimit() { limit = outer_; }

}  // namespace glueball
