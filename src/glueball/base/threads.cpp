#include "glueball/base/threads.h"

#include <sched.h>

#include <atomic>
#include <cstdlib>

#include "glueball/base/fail.h"

namespace glueball {
namespace {

constexpr int max_threads = 1024;

int default_thread_count() {
  if (const char* setting = std::getenv("OMP_NUM_THREADS")) {
    // OpenMP allows a list, whose first entry is for the outermost level.
    const auto count = std::strtol(setting, nullptr, 10);
    if (count > 0) {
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

}  // namespace

int num_threads() { return thread_count().load(std::memory_order_relaxed); }

void set_num_threads(int count) {
  if (count < 1 || count > max_threads) {
    fail("set_num_threads: the count must be from 1 to {}, not {}", max_threads, count);
  }
  thread_count() = count;
}

}  // namespace glueball
