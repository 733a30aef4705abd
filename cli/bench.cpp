#include <chrono>
#include <cmath>

#include "cli/commands.h"
#include "cli/input_files.h"
#include "cli/model.h"
#include "cli/terminal.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/base/threads.h"
#include "glueball/kernels/target.h"

namespace glueball::cli {
namespace {

Tensors inputs_for(const nn::SymbolBlock& model, const BenchFlags& flags) {
  const symbol::Shapes shapes = parse_shapes(flags.shapes, model.symbol());
  const std::vector<symbol::Variable> variables = model.inputs();
  Tensors inputs = read_inputs(flags.files, {}, model);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) {
      inputs[i] = sample_for(variables[i], shapes);
    } else if (shapes.contains(variables[i].name)) {
      fail("the input '{}' has both a --shape and an --input; give one", variables[i].name);
    }
  }
  return inputs;
}

double milliseconds_of_call(nn::Block& model, const Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  model.call(arguments);
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count();
}

double quantile(const std::vector<double>& sorted, double fraction) {
  const double place = fraction * (sorted.size() - 1);
  return std::lerp(sorted[std::floor(place)], sorted[std::ceil(place)], place - std::floor(place));
}

std::vector<std::string> measure(nn::Block& model, const Arguments& arguments, int runs) {
  std::vector<std::string> row = {model.hybridized() ? "hybridized" : "eager",
                                  std::to_string(num_threads()),
                                  fmt::format("{:.3f}", milliseconds_of_call(model, arguments))};
  std::vector<double> times(runs);
  std::ranges::generate(times, [&] { return milliseconds_of_call(model, arguments); });
  std::ranges::sort(times);
  for (const double fraction : {0.5, 0.0, 0.25, 0.75, 1.0}) {
    row.push_back(fmt::format("{:.3f}", quantile(times, fraction)));
  }
  return row;
}

}  // namespace

void bench(const ModelFlags& model_flags, const BenchFlags& flags) {
  const nn::SymbolBlock model = load_model(model_flags);
  const Tensors inputs = inputs_for(model, flags);
  const Arguments arguments = arguments_for(model.symbol(), inputs);
  Rows rows = {{"mode", "threads", "first", "median", "min", "25%", "75%", "max"}};
  for (const int threads : flags.threads.empty() ? std::vector{num_threads()} : flags.threads) {
    set_num_threads(threads);
    for (const bool hybridized : {false, true}) {
      // With weights of its own, each first call pays for packing them, as a program's does.
      nn::SymbolBlock copy = import_model(model_flags.path, import_options(model_flags));
      copy.hybridize(hybridized);
      rows.push_back(measure(copy, arguments, flags.runs));
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    print(fmt::format("{}: {} {}", model.symbol().inputs()[i].name, inputs[i].dtype(),
                      inputs[i].shape()));
  }
  print(fmt::format("milliseconds a call on {}, for the first and then for {} more:",
                    simd_target().name, flags.runs));
  print_table(rows);
}

}  // namespace glueball::cli
