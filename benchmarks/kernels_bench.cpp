// The speed of float32 matmul and convolution, as a share of the multiply-add peak. The peak is
// measured in turns with each shape, so that the share holds on a machine whose clock wanders.
//
// Usage: kernels_bench [text that the names of the tables to run contain]

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "glueball/base/threads.h"
#include "glueball/kernels/gemm/convolution.h"
#include "glueball/kernels/gemm/matmul.h"
#include "glueball/kernels/target.h"
#include "support/fma_peak.h"

namespace glueball::bench {
namespace {

constexpr std::array thread_counts = {1, 2};

/// One shape, and how many times the network has it.
struct Row {
  std::string name;
  int repeats = 1;
  double flops = 0;
  std::function<void()> run;
};

/// Random operands and a result, each large enough for any shape here.
struct Operands {
  static constexpr std::size_t size = 3 << 20;

  Operands() {
    std::minstd_rand random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::generate_n(memory.data<float>(), 2 * size, [&] { return uniform(random); });
  }

  Buffer memory{3 * size * sizeof(float)};
  const float* first = memory.data<float>();
  const float* second = first + size;
  float* result = memory.data<float>() + 2 * size;
};

const Operands& operands() {
  static const Operands shared;
  return shared;
}

/// The three products of a layer in training, and the one with weights that stay packed.
enum class Pass { inference, forward, input_gradient, weight_gradient };

std::string name_of(Pass pass) {
  constexpr std::array names = {"", " forward", " input gradient", " weight gradient"};
  return names[static_cast<int>(pass)];
}

Row dense(std::int64_t rows, std::int64_t in, std::int64_t out, int repeats,
          Pass pass = Pass::inference) {
  const Operands& data = operands();
  kernels::gemm::Matmul<float> problem = {.left = {data.first, {{rows, in}}, {{in, 1}}},
                                          .right = {data.second, {{in, 1}}, {{out, in}}},
                                          .out = data.result};
  if (pass == Pass::input_gradient) {
    problem.left = {data.first, {{rows, out}}, {{out, 1}}};
    problem.right = {data.second, {{out, in}}, {{in, 1}}};
  } else if (pass == Pass::weight_gradient) {
    problem.left = {data.first, {{out, 1}}, {{rows, out}}};
    problem.right = {data.second, {{rows, in}}, {{in, 1}}};
  }
  const auto cache = pass == Pass::inference ? std::make_shared<kernels::PackCache>() : nullptr;
  problem.cache = cache.get();
  return {fmt::format("{} x {} x {}{}", rows, in, out, name_of(pass)), repeats,
          2.0 * static_cast<double>(rows * in * out),
          [problem, cache] { kernels::gemm::matmul(problem); }};
}

/// A square convolution that pads by half its kernel.
struct Layer {
  std::int64_t extent;
  std::int64_t in;
  std::int64_t out;
  std::int64_t kernel;
  std::int64_t stride;
  int repeats = 1;
  std::int64_t batch = 1;
};

Row convolution(const Layer& layer, Pass pass = Pass::inference) {
  const std::int64_t extent = layer.extent / layer.stride;
  const std::int64_t taps = layer.kernel * layer.kernel;
  const kernels::gemm::Window window = {layer.extent, extent, layer.kernel,
                                        layer.stride, 1,      layer.kernel / 2};
  const kernels::gemm::Convolution sizes = {layer.batch, layer.in, layer.out, 1, {window, window}};
  const auto image = [](std::int64_t side, std::int64_t channels) {
    return Dims{side * side * channels, 1, side * channels, channels};
  };
  const Dims input = image(layer.extent, layer.in);
  const Dims output = image(extent, layer.out);
  const Dims weight = {layer.in * taps, taps, layer.kernel, 1};
  const auto cache = pass == Pass::inference ? std::make_shared<kernels::PackCache>() : nullptr;
  const auto run = [=, &data = operands()] {
    if (pass == Pass::input_gradient) {
      kernels::gemm::convolve_input_gradient<float>(sizes, {data.first, output},
                                                    {data.second, weight}, data.result);
    } else if (pass == Pass::weight_gradient) {
      kernels::gemm::convolve_weight_gradient<float>(sizes, {data.first, input},
                                                     {data.second, output}, {data.result, weight});
    } else {
      kernels::gemm::convolve<float>(sizes, {data.first, input}, {data.second, weight}, data.result,
                                     {}, cache.get());
    }
  };
  return {fmt::format("{0}x{0} {1}>{2} {3}x{3}/{4}{5}", layer.extent, layer.in, layer.out,
                      layer.kernel, layer.stride, name_of(pass)),
          layer.repeats, 2.0 * static_cast<double>(layer.batch * output[0] * weight[0]), run};
}

std::vector<Row> bert_base() {
  return {dense(128, 768, 2304, 12), dense(128, 768, 768, 12), dense(128, 768, 3072, 12),
          dense(128, 3072, 768, 12)};
}

std::vector<Row> resnet_50() {
  std::vector<Row> rows = {convolution({224, 3, 64, 7, 2}), convolution({56, 64, 64, 1, 1}),
                           convolution({56, 64, 64, 3, 1, 3}), convolution({56, 64, 256, 1, 1, 4}),
                           convolution({56, 256, 64, 1, 1, 2})};
  std::int64_t extent = 28;
  std::int64_t width = 128;
  for (const int blocks : {4, 6, 3}) {
    for (const Layer& layer : {Layer{2 * extent, 2 * width, width, 1, 1},
                               {2 * extent, width, width, 3, 2},
                               {2 * extent, 2 * width, 4 * width, 1, 2},
                               {extent, width, 4 * width, 1, 1, blocks},
                               {extent, 4 * width, width, 1, 1, blocks - 1},
                               {extent, width, width, 3, 1, blocks - 1}}) {
      rows.push_back(convolution(layer));
    }
    extent /= 2;
    width *= 2;
  }
  return rows;
}

std::vector<Row> small_cnn() {
  constexpr std::int64_t batch = 64;
  std::vector<Row> rows;
  for (const Pass pass : {Pass::forward, Pass::input_gradient, Pass::weight_gradient}) {
    if (pass != Pass::input_gradient) {
      rows.push_back(convolution({28, 1, 16, 3, 1, 1, batch}, pass));
    }
    rows.push_back(convolution({14, 16, 32, 3, 1, 1, batch}, pass));
    rows.push_back(dense(batch, 1568, 128, 1, pass));
    rows.push_back(dense(batch, 128, 10, 1, pass));
  }
  return rows;
}

/// The best of many turns, beside the time that the same operations take at the best peak seen.
struct Timing {
  double seconds = std::numeric_limits<double>::infinity();
  double seconds_at_peak = seconds;
};

void improve(const Row& row, Timing& best) {
  using Clock = std::chrono::steady_clock;
  const auto seconds_since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  constexpr double budget_seconds = 0.03;
  constexpr double peak_flops = 3e7;
  row.run();
  for (const auto first = Clock::now(); seconds_since(first) < budget_seconds;) {
    auto start = Clock::now();
    const double flops = run_at_peak(peak_flops);
    best.seconds_at_peak = std::min(best.seconds_at_peak, seconds_since(start) * row.flops / flops);
    start = Clock::now();
    row.run();
    best.seconds = std::min(best.seconds, seconds_since(start));
  }
}

using Timings = std::array<Timing, thread_counts.size()>;

/// Visits the rows several times over, so that a busy moment on the machine spoils none of them.
std::vector<Timings> measure(const std::vector<Row>& rows) {
  constexpr int rounds = 7;
  std::vector<Timings> timings(rows.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < thread_counts.size(); ++i) {
      set_num_threads(thread_counts[i]);
      for (std::size_t row = 0; row < rows.size(); ++row) {
        improve(rows[row], timings[row][i]);
      }
    }
  }
  return timings;
}

void print_row(std::string_view name, double flops, const Timings& timings) {
  fmt::print("  {:<36}", name);
  for (const Timing& timing : timings) {
    fmt::print("{:>14.3f}{:>9.1f}{:>8.0f}%", timing.seconds * 1e3, flops / timing.seconds / 1e9,
               100 * timing.seconds_at_peak / timing.seconds);
  }
  fmt::print("\n");
}

void print_table(std::string_view title, const std::vector<Row>& rows) {
  fmt::print("\n{:<38}", title);
  for (const int threads : thread_counts) {
    fmt::print("{:>14}{:>9}{:>9}", fmt::format("{}-thread ms", threads), "GFLOP/s", "of peak");
  }
  fmt::print("\n");
  double flops = 0;
  Timings total;
  total.fill({0, 0});
  const std::vector<Timings> timings = measure(rows);
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    for (std::size_t i = 0; i < total.size(); ++i) {
      total[i].seconds += row.repeats * timings[index][i].seconds;
      total[i].seconds_at_peak += row.repeats * timings[index][i].seconds_at_peak;
    }
    flops += row.repeats * row.flops;
    print_row(row.name, row.flops, timings[index]);
  }
  print_row("whole network", flops, total);
}

void run(std::string_view filter) {
  struct Table {
    std::string_view title;
    std::vector<Row> (*rows)();
  };
  fmt::print("float32 on {}\n", simd_target().name);
  for (const Table& table : {Table{"BERT-base matmul, 128 tokens", bert_base},
                             {"ResNet-50 convolution, batch 1", resnet_50},
                             {"Small CNN in training, batch 64", small_cnn}}) {
    if (table.title.find(filter) != std::string_view::npos) {
      print_table(table.title, table.rows());
    }
  }
}

}  // namespace
}  // namespace glueball::bench

int main(int argc, char** argv) { glueball::bench::run(argc > 1 ? argv[1] : ""); }
