// Prints the float32 multiply-add peak in GFLOP/s. The arguments, both optional, are the number of
// threads and the SIMD target.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "glueball/base/threads.h"
#include "glueball/kernels/target.h"
#include "support/fma_peak.h"

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  if (argc > 1) {
    glueball::set_num_threads(std::stoi(argv[1]));
  }
  if (argc > 2) {
    glueball::set_simd_target(argv[2]);
  }
  // Bursts of about a millisecond, so that some of them run undisturbed.
  constexpr int bursts = 30;
  constexpr double flops_a_burst = 1e8;
  double best = 0;
  for (int i = 0; i < bursts; ++i) {
    const Clock::time_point start = Clock::now();
    const double flops = glueball::bench::run_at_peak(flops_a_burst);
    best = std::max(best, flops / std::chrono::duration<double>(Clock::now() - start).count());
  }
  fmt::print("{:.1f} GFLOP/s\n", best / 1e9);
}
