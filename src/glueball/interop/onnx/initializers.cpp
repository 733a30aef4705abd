#include "glueball/interop/onnx/initializers.h"

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/inlining.h"
#include "glueball/interop/onnx/table.h"
#include "glueball/io/file.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::onnx {
namespace {

using Names = std::set<std::string_view>;

/// Operators by which exporters put a setting together, such as the scales of a `Resize`.
const Names assemblers = {"Cast", "Concat",  "Div",   "Gather",  "Identity",
                          "Mul",  "Reshape", "Slice", "Squeeze", "Unsqueeze"};
/// Operators whose weights may well start out as zeros and ones.
const Names layers = {"Conv", "ConvTranspose", "Gemm", "GRU", "LSTM", "MatMul", "RNN"};

/// Whether it has only zeros, and either ones or a number that hides a score.
bool is_mask(const Tensor& tensor) {
  constexpr std::int64_t glance = 16;
  constexpr double hiding = -1e4;
  const auto others_in = [](const Tensor& elements) {
    std::vector<double> values = elements.to_vector<double>();
    std::erase(values, 0);
    return values;
  };
  const auto are_one_mark = [](const std::vector<double>& values) {
    return std::ranges::all_of(values, [&](double value) {
      return value == values[0] && (value == 1 || value <= hiding);
    });
  };
  if (tensor.rank() < 2 || !are_one_mark(others_in(flatten(tensor)[Slice(0, glance)]))) {
    return false;
  }
  const std::vector<double> marks = others_in(tensor);
  return !marks.empty() && std::ssize(marks) < tensor.size() && are_one_mark(marks);
}

/// `name` without the empty parts, or the hundreds of parts, that a store refuses.
std::string storable(const std::string& name) {
  constexpr int most_dots = 64;
  std::string text = name;
  int dots = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '.' &&
        (i == 0 || i + 1 == text.size() || text[i - 1] == '.' || ++dots > most_dots)) {
      text[i] = '_';
    }
  }
  return text;
}

}  // namespace

std::set<std::string> fixed_initializers(const GraphProto& graph, int opset) {
  Names as_setting;
  Names as_data;
  Names in_layers;
  for (const ValueInfoProto& output : graph.outputs) {
    as_data.insert(output.name);
  }
  const auto is_setting = [&](const std::string& name) {
    return as_setting.contains(name) && !as_data.contains(name);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    std::vector<Role> roles;
    io::locate_errors(describe(*node), [&] { roles = make_operator(*node, opset).roles; });
    const bool assembles =
        assemblers.contains(node->op_type) && std::ranges::all_of(node->outputs, is_setting);
    for (std::size_t i = 0; i < roles.size(); ++i) {
      (assembles || roles[i] == Role::fixed ? as_setting : as_data).insert(node->inputs[i]);
    }
    if (layers.contains(node->op_type)) {
      in_layers.insert(node->inputs.begin(), node->inputs.end());
    }
  }
  std::set<std::string> fixed;
  for (const auto& [name, value, code] : graph.initializers) {
    if (value.defined() && is_floating(value.dtype()) &&
        (value.rank() == 0 || value.size() == 0 || is_setting(name) ||
         (!in_layers.contains(name) && is_mask(value)))) {
      fixed.insert(name);
    }
  }
  return fixed;
}

symbol::Source Stock::add_constant(const Tensor& value) {
  definition.constants.push_back(value);
  return {symbol::Source::Kind::constant, static_cast<int>(definition.constants.size() - 1)};
}

symbol::Source Stock::add_parameter(const std::string& name, const Tensor& value,
                                    ParameterKind kind) {
  std::string unique = storable(name);
  for (std::size_t number = names_.size(); !names_.insert(unique).second; ++number) {
    unique = fmt::format("{}_{}", storable(name), number);
  }
  const symbol::Variable& variable =
      definition.parameters.emplace_back(symbol::Variable{.name = unique,
                                                          .dtype = value.dtype(),
                                                          .shape = value.shape().dims(),
                                                          .settings = {.kind = kind}});
  parameters.root().share(unique, make_parameter(variable, value));
  return {symbol::Source::Kind::parameter, static_cast<int>(definition.parameters.size() - 1)};
}

}  // namespace glueball::onnx
