// What hybridizing gains and costs. The variants of each case are timed in turns.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

#include "glueball/glueball.h"

namespace glueball::bench {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_for(FunctionRef<void()> work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// The median of what each variant returns, over `rounds` turns.
std::vector<double> medians(int rounds, const std::vector<std::function<double()>>& variants) {
  std::vector<std::vector<double>> samples(variants.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < variants.size(); ++i) {
      samples[i].push_back(variants[i]());
    }
  }
  std::vector<double> result;
  for (std::vector<double>& times : samples) {
    std::ranges::nth_element(times, times.begin() + rounds / 2);
    result.push_back(times[rounds / 2]);
  }
  return result;
}

Tensor eight_operators(const Tensor& x, const Tensor& y) {
  return ((x + y) * x - 1.5) * 0.25 + (x - y) * y / 3;
}

void fusion() {
  const Tensor x = full({16 << 20}, 1.25);
  const Tensor y = full({16 << 20}, 0.75);
  const auto fused = hybridize(eight_operators);
  fmt::print("\n8 arithmetic operators on 16M floats\n");
  for (const int threads : {1, 2}) {
    set_num_threads(threads);
    const std::vector<double> times =
        medians(11, {[&] { return seconds_for([&] { eight_operators(x, y); }); },
                     [&] { return seconds_for([&] { fused(x, y); }); }});
    fmt::print("  {} thread(s): eager {:.1f} ms, hybridized {:.1f} ms, {:.1f} times as fast\n",
               threads, times[0] * 1e3, times[1] * 1e3, times[0] / times[1]);
  }
}

constexpr int chain_length = 200;

void overhead(std::string_view name, const Tensor& x, FunctionRef<Tensor(const Tensor&)> link) {
  Tensor result;
  const auto chain = [&] {
    for (int i = 0; i < chain_length; ++i) {
      result = link(result);
    }
  };
  const auto timed = [&](FunctionRef<void()> work) {
    result = x;  // Frees the last round's tape, which is the work of `backward`.
    return seconds_for(work);
  };
  const auto recording = [&] {
    const hybrid::Region region;
    return timed(chain);
  };
  const std::vector<double> times = medians(
      1001, {[&] { return timed(chain); }, recording, [&] { return timed(hybridize(chain)); }});
  constexpr double scale = 1e9 / chain_length;
  fmt::print("  {:<34}{:>8.0f}{:>11.0f}{:>19.0f}\n", name, times[0] * scale, times[1] * scale,
             times[2] * scale);
}

void overheads() {
  fmt::print("\n{:<36}{:>8}{:>11}{:>19}\n", "ns a node, on 16 floats", "eager", "recording",
             "recording and run");
  const Tensor vector = ones({16});
  const Tensor matrix = full({4, 4}, 0.25);
  const Tensor image = ones({2, 2, 2, 2});
  overhead("x + y", vector, [&](const Tensor& x) { return x + vector; });
  overhead("x + y, rank 4", image, [&](const Tensor& x) { return x + image; });
  overhead("x * 0.99", vector, [&](const Tensor& x) { return x * 0.99; });
  overhead("relu(x)", matrix, [](const Tensor& x) { return relu(x); });
  overhead("matmul(x, y)", matrix, [&](const Tensor& x) { return matmul(x, matrix); });
  Tensor variable = vector;
  attach_grad(variable);
  const auto scope = autograd::record();
  overhead("x * y, also writing the tape", variable, [&](const Tensor& x) { return x * vector; });
}

}  // namespace
}  // namespace glueball::bench

int main() {
  glueball::bench::fusion();
  glueball::bench::overheads();
}
