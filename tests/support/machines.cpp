#include "support/machines.h"

#include <gtest/gtest.h>

#include "glueball/base/threads.h"

namespace glueball::testing {

void for_each_target(FunctionRef<void(const SimdTarget&)> check) {
  const SimdTarget before = simd_target();
  for (const SimdTarget& target : simd_targets()) {
    SCOPED_TRACE(target.name);
    set_simd_target(target.name);
    check(target);
  }
  set_simd_target(before.name);
}

void for_each_thread_count(FunctionRef<void()> check) {
  const int before = num_threads();
  for (const int threads : {1, 2, 3}) {
    SCOPED_TRACE(std::to_string(threads) + " threads");
    set_num_threads(threads);
    check();
  }
  set_num_threads(before);
}

void for_each_equivalent_machine(FunctionRef<void()> check) {
  const bool fused = simd_targets().front().fused_multiply_add;
  for_each_target([&](const SimdTarget& target) {
    if (target.fused_multiply_add == fused) {
      for_each_thread_count(check);
    }
  });
}

}  // namespace glueball::testing
