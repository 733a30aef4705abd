#include "cli/commands.h"
#include "cli/interrupts.h"
#include "cli/model.h"
#include "cli/words.h"
#include "glueball/base/fail.h"
#include "glueball/symbol/graph.h"

namespace glueball::cli {
namespace {

using symbol::Variable;

/// The names of one input's dynamic axes.
using AxisNames = std::map<int, std::string>;

/// Axes of one name must be of one size, so this one is the input's own.
std::string default_label(const Variable& input, int axis) {
  return fmt::format("{}_{}", input.name, axis);
}

AxisNames axes_left_open(const Variable& input) {
  AxisNames axes;
  for (int axis = 0; input.shape && axis < std::ssize(*input.shape); ++axis) {
    if ((*input.shape)[axis] == unknown_size) {
      const bool is_named = !input.axis_names.empty() && !input.axis_names[axis].empty();
      axes[axis] = is_named ? input.axis_names[axis] : default_label(input, axis);
    }
  }
  return axes;
}

void add_asked_axes(AxisNames& axes, const std::string& text, const Variable& input, int rank) {
  for (const std::string& part : split_text(text, ",")) {
    const std::size_t colon = part.find(':');
    const std::int64_t number = parse_count("--dynamic", part.substr(0, colon));
    const int axis = normalize_axis(fmt::format("--dynamic {}", input.name), number, rank);
    if (input.shape && axis < std::ssize(*input.shape) && (*input.shape)[axis] != unknown_size) {
      fail("--dynamic: the model fixes axis {} of '{}' at {}; export the original with it dynamic",
           axis, input.name, (*input.shape)[axis]);
    }
    if (colon == std::string::npos) {
      axes.emplace(axis, default_label(input, axis));
    } else {
      axes[axis] = part.substr(colon + 1);
    }
  }
}

/// What the model leaves open stays so. Of an input of any shape that is the first axis, if it is
/// as long as that of the first such input.
DynamicAxes dynamic_axes(const Symbol& model, const Tensors& example, const ConvertFlags& flags) {
  const auto asked = by_input("--dynamic", flags.dynamic, model);
  DynamicAxes dynamic;
  std::optional<std::int64_t> batch;
  for (std::size_t i = 0; i < example.size(); ++i) {
    const Variable& input = model.inputs()[i];
    const Dims shape = example[i].shape().dims();
    AxisNames axes = flags.fixed ? AxisNames() : axes_left_open(input);
    if (!flags.fixed && !input.shape && !shape.empty() && shape[0] == batch.value_or(shape[0])) {
      batch = shape[0];
      axes[0] = "batch";
    }
    if (const auto found = asked.find(input.name); found != asked.end()) {
      add_asked_axes(axes, found->second, input, example[i].rank());
    }
    dynamic[input.name] = axes;  // Even none, or a trace would keep the model's own.
  }
  return dynamic;
}

}  // namespace

void convert(const ModelFlags& model_flags, const ConvertFlags& flags) {
  nn::SymbolBlock model = load_model(model_flags);
  const Symbol& graph = model.symbol();
  const symbol::Shapes shapes = parse_shapes(flags.shapes, graph);
  Tensors example;
  for (const Variable& input : model.inputs()) {
    example.push_back(sample_for(input, shapes));
  }
  const Arguments arguments = arguments_for(graph, example);
  const TraceOptions options = {.argument_names = graph.signature(),
                                .dynamic = dynamic_axes(graph, example, flags),
                                .predict_only = flags.predict_only || !graph.definition().train};
  without_interruption([&] { export_model(model, flags.destination, arguments, options); });
}

}  // namespace glueball::cli
