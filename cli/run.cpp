#include "cli/commands.h"
#include "cli/input_files.h"
#include "cli/interrupts.h"
#include "cli/labels.h"
#include "cli/model.h"
#include "cli/terminal.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/base/text.h"
#include "glueball/io/npy.h"
#include "glueball/io/printing.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/sorting.h"

namespace glueball::cli {
namespace {

using Outputs = std::vector<io::NamedTensor>;
using Labels = std::vector<std::string>;

constexpr int default_top = 5;

void check_destination(const std::string& path, const std::vector<std::string>& outputs) {
  if (!path.ends_with(".npz") && !path.ends_with(".npy") && !path.ends_with(".safetensors")) {
    fail("--output {}: name a .npz, .npy or .safetensors file; it is --outputs that cuts a model",
         path);
  }
  if (path.ends_with(".npy") && outputs.size() != 1) {
    fail(
        "--output {}: a .npy file holds one array, but the model gives [{}]; name a .npz file, or "
        "choose one with --outputs",
        path, comma_list(outputs));
  }
}

void save(const std::string& path, const Outputs& outputs) {
  if (path.ends_with(".npy")) {
    io::save_npy(path, outputs[0].tensor);
  } else if (path.ends_with(".npz")) {
    io::save_npz(path, outputs);
  } else {
    io::save_safetensors(path, {.tensors = outputs});
  }
}

Outputs predict(nn::SymbolBlock& model, const RunFlags& flags) {
  const Symbol& graph = model.symbol();
  const Tensors inputs = read_inputs(flags.files, flags.image, model);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) {
      fail("the input '{0}' is missing; give it with --input {0}=FILE", graph.inputs()[i].name);
    }
  }
  model.hybridize();
  const Tensors results = model.call(arguments_for(graph, inputs)).flatten();
  const std::vector<std::string> names = graph.list_outputs();
  Outputs outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    outputs.push_back({names.at(i), results[i]});
  }
  return outputs;
}

void print_summary(const io::NamedTensor& output) {
  const Tensor& x = output.tensor;
  std::string line = fmt::format("{}: {} {}", output.name, x.dtype(), x.shape());
  if (x.size() > 1) {
    const Tensor wide = astype(x, DType::float64);
    line += fmt::format(", min {:.6g}, mean {:.6g}, max {:.6g}", min(wide).item<double>(),
                        mean(wide).item<double>(), max(wide).item<double>());
  }
  print(line);
  print_lines(to_string(
      x,
      {.precision = 6, .threshold = 100, .edge_items = x.rank() > 2 ? 2 : 3, .line_width = 100}));
}

/// The outputs that are one row of scores a sample, as matrices. With labels, only those that have
/// one score for each.
Outputs class_scores(const Outputs& outputs, const Labels& labels, const RunFlags& flags) {
  Outputs scores;
  std::vector<std::string> shapes;
  for (const auto& [name, tensor] : outputs) {
    Dims dims = tensor.shape().dims();
    shapes.push_back(fmt::format("'{}' is {}", name, dims));
    while (dims.size() > 2 && dims.back() == 1) {  // As a network that ends in pooling leaves them.
      dims.pop_back();
    }
    if (dims.size() == 1) {
      dims = {1, dims[0]};
    }
    if (dims.size() == 2 && (labels.empty() || std::ssize(labels) == dims[1])) {
      scores.push_back({name, reshape(tensor, dims)});
    }
  }
  if (scores.empty() && labels.empty()) {
    fail("--top: no output has the shape (batch, classes): {}", comma_list(shapes));
  }
  if (scores.empty()) {
    fail("{0} has {1} labels, but no output has the shape (batch, {1}): {2}", flags.labels,
         labels.size(), comma_list(shapes));
  }
  return scores;
}

void print_best(const io::NamedTensor& scores, std::int64_t count, const Labels& labels) {
  const std::int64_t samples = scores.tensor.size(0);
  count = std::min<std::int64_t>(count, scores.tensor.size(1));
  const TopK best = topk(astype(scores.tensor, DType::float64), count);
  const std::vector<double> values = best.values.to_vector<double>();
  const std::vector<std::int64_t> classes = best.indices.to_vector<std::int64_t>();
  for (std::int64_t sample = 0; sample < samples; ++sample) {
    print(samples == 1 ? scores.name + ":" : fmt::format("{}[{}]:", scores.name, sample));
    Rows rows;
    for (std::int64_t i = sample * count; i < (sample + 1) * count; ++i) {
      rows.push_back({std::to_string(classes[i]), fmt::format("{:.6g}", values[i]),
                      labels.empty() ? "" : labels[classes[i]]});
    }
    print_table(rows);
  }
}

}  // namespace

void run(const ModelFlags& model_flags, const RunFlags& flags) {
  const Labels labels = flags.labels.empty() ? Labels() : read_labels(flags.labels);
  nn::SymbolBlock model = load_model(model_flags);
  if (!flags.output.empty()) {
    check_destination(flags.output, model.symbol().list_outputs());
  }
  const Outputs outputs = predict(model, flags);
  const bool ranks = flags.top > 0 || !labels.empty();
  const Outputs scores = ranks ? class_scores(outputs, labels, flags) : Outputs();
  if (!flags.output.empty()) {
    without_interruption([&] { save(flags.output, outputs); });
  } else if (!ranks) {
    std::ranges::for_each(outputs, print_summary);
  }
  for (const io::NamedTensor& matrix : scores) {
    print_best(matrix, flags.top > 0 ? flags.top : default_top, labels);
  }
}

}  // namespace glueball::cli
