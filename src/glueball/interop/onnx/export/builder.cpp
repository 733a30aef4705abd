#include "glueball/interop/onnx/export/builder.h"

#include <fmt/format.h>

#include <set>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/interop/onnx/export/cleanup.h"
#include "glueball/ops/creation.h"

namespace glueball::onnx::exporting {
namespace {

/// A smaller constant is a node, which no reader takes for a weight. A larger one is an
/// initialiser, which can go to external data.
constexpr std::int64_t largest_node_bytes = std::int64_t{1} << 16;

DType output_dtype(std::string_view op, const Wires& inputs) {
  static const std::set<std::string_view> predicates = {
      "Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"};
  static const std::set<std::string_view> counters = {"ArgMax", "ArgMin", "NonZero", "Shape",
                                                      "Size"};
  if (predicates.contains(op)) {
    return DType::boolean;
  }
  return counters.contains(op) ? DType::int64 : inputs.at(op == "Where" ? 1 : 0).dtype;
}

std::string content_of(const Tensor& value) {
  const engine::Layout& layout = engine::layout_of(value);
  std::string bytes(layout.bytes(), '\0');
  value.copy_to(bytes.data(), layout.dtype);
  return fmt::format("{}{}", layout.dtype, layout.dims) + bytes;
}

}  // namespace

Setting::Setting(std::string key, double value)
    : AttributeProto{
          .name = std::move(key), .type = Type::real, .reals = {static_cast<float>(value)}} {}

Setting::Setting(std::string key, const char* value)
    : AttributeProto{.name = std::move(key), .type = Type::text, .texts = {value}} {}

Setting::Setting(std::string key, const Dims& values)
    : AttributeProto{.name = std::move(key),
                     .type = Type::integers,
                     .integers = std::vector(values.begin(), values.end())} {}

Setting::Setting(std::string key, const Tensor& value)
    : AttributeProto{.name = std::move(key), .type = Type::tensor, .tensor = {.value = value}} {}

Setting::Setting(std::string key, GraphProto body)
    : AttributeProto{.name = std::move(key),
                     .type = Type::graph,
                     .graph = std::make_shared<const GraphProto>(std::move(body))} {}

Wire Builder::declare(const std::string& wanted, DType dtype) {
  std::string name = wanted;
  while (name.empty() || !names_.insert(name).second) {
    name = fmt::format("{}_{}", wanted, ++repeats_[wanted]);
  }
  return {std::move(name), dtype};
}

Wire Builder::weight(const std::string& wanted, const Tensor& value) {
  Wire wire = declare(wanted, value.dtype());
  initializers_.push_back({.name = wire.name, .value = value});
  return wire;
}

Wire Builder::constant(const Tensor& value) {
  if (engine::layout_of(value).bytes() > largest_node_bytes) {
    return weight("constant", value);
  }
  Wire& wire = constants_by_content_[content_of(value)];
  if (wire.name.empty()) {
    wire = declare("constant", value.dtype());
    constants_[wire.name] = value;
    constant_nodes_.push_back({.op_type = "Constant",
                               .outputs = {wire.name},
                               .attributes = {Setting("value", value)},
                               .name = wire.name});
  }
  return wire;
}

Wire Builder::number(const Operand& value, DType dtype) {
  return constant(astype(value.tensor(), dtype));
}

Wire Builder::integers(const Dims& values) { return constant(asarray(values)); }

Wire Builder::add(const std::string& op, const Wires& inputs, const Settings& settings) {
  return add_all(op, inputs, settings, {output_dtype(op, inputs)})[0];
}

Wires Builder::add_all(const std::string& op, const Wires& inputs, const Settings& settings,
                       const std::vector<DType>& dtypes) {
  NodeProto node{.op_type = op, .attributes = {settings.begin(), settings.end()}};
  for (const Wire& input : inputs) {
    node.inputs.push_back(input.name);
  }
  Wires outputs;
  for (const DType dtype : dtypes) {
    outputs.push_back(declare(scope.empty() ? op : scope + '/' + op, dtype));
    node.outputs.push_back(outputs.back().name);
  }
  node.name = outputs.empty() ? "" : outputs[0].name;
  frame_.nodes.push_back(std::move(node));
  return outputs;
}

Wire Builder::cast(const Wire& x, DType dtype) {
  if (x.dtype == dtype) {
    return x;
  }
  if (const auto known = constants_.find(x.name); known != constants_.end()) {
    return constant(astype(known->second, dtype));
  }
  return add_all("Cast", {x}, {{"to", code_of(dtype)}}, {dtype})[0];
}

// ONNX has no assertion, but an index out of range is an error by its specification.
void Builder::forbid(const Wire& violated, const std::string& condition) {
  frame_.guards.push_back(add("Gather", {integers({1}), cast(violated, DType::int64)}));
  frame_.nodes.back().name = declare(condition, DType::int64).name;
}

Wire Builder::refuse(const std::string& reason, const Wires& inputs, DType dtype) {
  Wire wire = add_all("Refused", inputs, {}, {dtype})[0];
  refusals_.push_back({wire.name, reason});
  return wire;
}

void Builder::refuse(const std::string& reason) { refusals_.push_back({"", reason}); }

// A runtime may skip what no output needs, so each output takes its own shape times the guards.
Wires Builder::guarded(Wires outputs) {
  if (frame_.guards.empty()) {
    return outputs;
  }
  Wire one = frame_.guards[0];
  for (std::size_t i = 1; i < frame_.guards.size(); ++i) {
    one = add("Mul", {one, frame_.guards[i]});
  }
  for (Wire& output : outputs) {
    const Wire shape = add("Mul", {add("Shape", {output}), one});
    output = add("Reshape", {output, shape}, {{"allowzero", 1}});
  }
  return outputs;
}

GraphProto Builder::graph(const std::string& name, FunctionRef<Wires(GraphProto&)> fill) {
  Frame outer = std::exchange(frame_, {});
  GraphProto result{.name = name};
  const Wires outputs = guarded(fill(result));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    frame_.nodes.push_back({.op_type = "Identity",
                            .inputs = {outputs[i].name},
                            .outputs = {result.outputs[i].name},
                            .name = result.outputs[i].name});
  }
  result.nodes = std::exchange(frame_, std::move(outer)).nodes;
  return result;
}

void Builder::finish(GraphProto& main) {
  main.nodes.insert(main.nodes.begin(), constant_nodes_.begin(), constant_nodes_.end());
  main.initializers = std::move(initializers_);
  const std::unordered_set<std::string> needed = clean_up(main);

  std::set<std::string> reasons;
  for (const auto& [name, reason] : refusals_) {
    if (name.empty() || needed.contains(name)) {
      reasons.insert(reason);
    }
  }
  if (!reasons.empty()) {
    fail("ONNX cannot express {}; a *.glueball file can hold the model", fmt::join(reasons, "; "));
  }
}

}  // namespace glueball::onnx::exporting
