// Prints the worst error and the speed of each transcendental loop, as a Markdown table. It fails
// if an error exceeds the bound that the tests hold the loop to.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <string>

#include "../tests/kernels/accuracy.h"
#include "glueball/kernels/target.h"

namespace {

using namespace glueball;
using namespace glueball::testing;

constexpr int batches = 60;
constexpr std::size_t batch_size = 10'000;

struct Errors {
  double fused = 0;
  double unfused = 0;
};

Errors worst_errors(const Approximation& function, DType dtype) {
  ArgumentSampler sampler(function, dtype);
  Errors errors;
  for (int batch = 0; batch < batches; ++batch) {
    const AccuracyCases cases(function, dtype, sampler.draw(batch_size));
    for (const SimdTarget& target : simd_targets()) {
      set_simd_target(target.name);
      double& worst = target.fused_multiply_add ? errors.fused : errors.unfused;
      worst = std::max(worst, cases.measure().error);
    }
  }
  return errors;
}

// On a tile that stays in the first-level cache, the best of many runs.
double nanoseconds_per_element(Opcode opcode, DType dtype) {
  constexpr std::size_t tile = 512;
  constexpr int calls = 20;
  const Column operand(dtype, Reals(tile, opcode == Opcode::acosh ? 1.75 : 0.75));
  const std::array sources = {operand.source(), operand.source()};
  Column out(dtype, tile);
  const kernels::Loop loop = kernels::find_loop(opcode, dtype);
  std::chrono::duration<double, std::nano> best = std::chrono::seconds(1);
  for (int run = 0; run < 200; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) {
      loop(out.data(), sources.data(), out.granules());
    }
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / (calls * tile);
}

// Zero means that this CPU has no such target.
std::string format_error(double error) { return error > 0 ? fmt::format("{:.2f}", error) : "-"; }

}  // namespace

int main() {
  const std::string best_target = simd_target().name;
  fmt::print("{} samples each; times on {}\n\n", batches * batch_size, best_target);
  fmt::print("| function | bound | float32 | no FMA | ns | float64 | no FMA | ns |\n");
  fmt::print("|---|--:|--:|--:|--:|--:|--:|--:|\n");
  bool within_bounds = true;
  for (const Approximation& function : approximations) {
    fmt::print("| `{}` | {} |", function.name, function.bound);
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Errors errors = worst_errors(function, dtype);
      within_bounds = within_bounds && std::max(errors.fused, errors.unfused) <= function.bound;
      set_simd_target(best_target);
      fmt::print(" {} | {} | {:.2f} |", format_error(errors.fused), format_error(errors.unfused),
                 nanoseconds_per_element(function.opcode, dtype));
    }
    fmt::print("\n");
  }
  return within_bounds ? 0 : 1;
}
