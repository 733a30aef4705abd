#include "glueball/base/parallel.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>
#include <vector>

#include "support/errors.h"
#include "support/machines.h"

namespace glueball::testing {
namespace {

std::int64_t sum_below(std::int64_t count) {
  std::atomic<std::int64_t> sum = 0;
  parallel_for(count, [&](std::int64_t i) { sum += i; });
  return sum;
}

TEST(Parallel, RangesCoverEachIndexOnceAndStartOnAGrain) {
  for_each_thread_count([] {
    for (const int count : {0, 1, 7, 8, 1001}) {
      std::vector<int> visits(count);
      parallel_ranges(count, 8, [&](std::int64_t first, std::int64_t last) {
        EXPECT_EQ(first % 8, 0);
        for (std::int64_t i = first; i < last; ++i) {
          ++visits[i];
        }
      });
      EXPECT_EQ(visits, std::vector<int>(count, 1));
    }
  });
}

TEST(Parallel, AnExceptionReachesTheCallerAndThePoolLivesOn) {
  for_each_thread_count([] {
    const auto task = [](std::int64_t i) {
      if (i == 70) {
        throw ValueError("seventy");
      }
    };
    EXPECT_TRUE(raises<ValueError>([&] { parallel_for(100, task); }, {"seventy"}));
    EXPECT_EQ(sum_below(100), 4950);
  });
}

TEST(Parallel, CallsMayNestAndOverlap) {
  std::atomic<std::int64_t> total = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller =
          std::jthread([&] { parallel_for(50, [&](std::int64_t) { total += sum_below(10); }); });
    }
  }
  EXPECT_EQ(total, 4 * 50 * 45);
}

TEST(Parallel, AForkedChildGetsWorkersOfItsOwn) {
  set_num_threads(2);
  ASSERT_EQ(sum_below(100), 4950);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    // Each task waits for the other, so only two threads can finish.
    std::atomic<int> started = 0;
    parallel_for(2, [&](std::int64_t) {
      for (++started; started < 2;) {
        std::this_thread::yield();
      }
    });
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Parallel, ShortJobsOfChangingWidthLoseNoTask) {
  for_each_thread_count([] {
    for (std::int64_t i = 0; i < 20'000; ++i) {
      const std::int64_t count = i % 5;
      ASSERT_EQ(sum_below(count), count * (count - 1) / 2);
    }
  });
}

TEST(Parallel, RefusesAThreadCountOfZero) {
  EXPECT_TRUE(raises<ValueError>([] { set_num_threads(0); }, {"set_num_threads", "not 0"}));
}

}  // namespace
}  // namespace glueball::testing
