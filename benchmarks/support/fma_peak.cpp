#include "support/fma_peak.h"

#include <benchmark/benchmark.h>

#include <atomic>

#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "support/fma_peak.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace glueball::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::int64_t multiply_add(std::int64_t flops, float factor) {
  // More independent chains than the units' latency can hold, and few enough for the registers.
  constexpr int chains = HWY_ARCH_ARM_A64 ? 24 : 12;
  const hn::ScalableTag<float> d;
  const auto factors = hn::Set(d, factor);
  hn::Vec<decltype(d)> sums[chains];
#pragma GCC unroll 24
  for (int i = 0; i < chains; ++i) {
    sums[i] = hn::Set(d, static_cast<float>(i));
  }
  std::int64_t done = 0;
  for (; done < flops; done += 2 * chains * hn::MaxLanes(d)) {
#pragma GCC unroll 24
    for (auto& sum : sums) {
      sum = hn::MulAdd(sum, factors, factors);
    }
  }
  auto total = hn::Zero(d);
#pragma GCC unroll 24
  for (const auto& sum : sums) {
    total = hn::Add(total, sum);
  }
  float lane = hn::GetLane(total);
  benchmark::DoNotOptimize(lane);
  return done;
}

}  // namespace glueball::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::bench {

HWY_EXPORT(multiply_add);

double run_at_peak(double flops) {
  std::atomic<std::int64_t> done = 0;
  parallel_for(num_threads(), [&](std::int64_t) {
    done += HWY_DYNAMIC_DISPATCH(multiply_add)(static_cast<std::int64_t>(flops), 0.5F);
  });
  return static_cast<double>(done);
}

}  // namespace glueball::bench
#endif
