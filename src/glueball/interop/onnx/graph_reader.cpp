#include "glueball/interop/onnx/graph_reader.h"

#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/flows.h"
#include "glueball/interop/onnx/inlining.h"
#include "glueball/interop/onnx/patterns.h"
#include "glueball/interop/onnx/scheduling.h"
#include "glueball/interop/onnx/table.h"
#include "glueball/io/file.h"
#include "glueball/symbol/nesting.h"

namespace glueball::onnx {
namespace {

using symbol::Source;
using Names = std::vector<std::string>;

class GraphReader;

/// What a name stands for.
struct Value {
  /// The graph whose input or node gives it, and where. Without one, it is `stored`.
  const GraphReader* owner = nullptr;
  Source source;
  const NodeProto* producer = nullptr;
  /// Whether shapes and constants alone decide it.
  bool from_shapes = false;
  /// An initialiser, or a result that was worked out at import.
  Tensor stored;
  bool is_constant = false;
  /// What `stored` has become. Exporters merge equal initialisers, so one may have several roles.
  std::map<Role, Source> stocked;
};

/// Why no tensor of ours can be `info`, if none can.
std::optional<std::string> refusal_of(const ValueInfoProto& info) {
  using Kind = ValueInfoProto::TypeField;
  static const std::map<Kind, std::string> kinds = {{Kind::sequence, "sequence"},
                                                    {Kind::map, "map"},
                                                    {Kind::opaque, "opaque"},
                                                    {Kind::sparse_tensor, "sparse tensor"},
                                                    {Kind::optional, "optional"}};
  if (info.kind != Kind::tensor) {
    return fmt::format("the {} type of '{}'", kinds.at(info.kind), info.name);
  }
  if (info.elem_type != 0 && !dtype_with_code(info.elem_type)) {
    return "the dtype " + dtype_name(info.elem_type);
  }
  return std::nullopt;
}

symbol::Variable variable_of(const ValueInfoProto& info) {
  symbol::Variable variable = {.name = info.name, .dtype = dtype_with_code(info.elem_type)};
  if (!variable.dtype) {
    fail<FormatError>("the input '{}' has no dtype", info.name);
  }
  if (info.shape) {
    variable.shape.emplace();
    for (const auto& [size, name] : *info.shape) {
      const bool is_fixed = size && *size >= 0;
      variable.shape->push_back(is_fixed ? *size : unknown_size);
      // Converters write these for axes that have nothing to do with each other.
      variable.axis_names.push_back(is_fixed || name == "?" || name == "None" ? "" : name);
    }
  }
  return variable;
}

/// The value of a `Constant`, which is undefined if we lack its dtype.
TensorProto constant_of(const NodeProto& node) {
  using Type = AttributeProto::Type;
  if (node.attributes.size() != 1 || node.outputs.size() != 1) {
    fail<FormatError>("it must have one attribute and one output");
  }
  const AttributeProto& value = node.attributes[0];
  constexpr int string_code = 8;
  switch (value.type) {
    case Type::real:
      return {.value = asarray(value.reals[0])};
    case Type::reals:
      return {.value = asarray(value.reals)};
    case Type::integer:
      return {.value = asarray(value.integers[0])};
    case Type::integers:
      return {.value = asarray(value.integers)};
    case Type::text:
    case Type::texts:
      return {.data_type = string_code};
    default:
      return value.tensor;
  }
}

/// Reads the main graph, or one within a node of the graph `outer`.
class GraphReader final : EarlierValues {
 public:
  GraphReader(Stock& stock, int opset, GraphReader* outer)
      : stock_(stock), opset_(opset), outer_(outer) {}

  std::shared_ptr<const symbol::Graph> read(const GraphProto& file) {
    const std::set<std::string> fixed = fixed_initializers(file, opset_);
    for (const TensorProto& tensor : file.initializers) {
      add_stored(tensor.name, tensor, fixed.contains(tensor.name));
    }
    for (const ValueInfoProto& input : file.inputs) {
      add_input(input);
    }
    for (const ValueInfoProto& output : file.outputs) {
      output_names_.insert(output.name);
    }
    for (const NodeProto& node : file.nodes) {
      io::locate_errors(describe(node), [&] { add_node(node); });
    }
    for (const ValueInfoProto& output : file.outputs) {
      graph_.outputs.push_back(use(output.name, Role::weight));
    }
    graph_.result = symbol::flat_result(graph_.outputs.size());
    return std::make_shared<const symbol::Graph>(std::move(graph_));
  }

 private:
  const NodeProto* producer(const std::string& name) const override {
    const Value* value = find(name);
    return value != nullptr ? value->producer : nullptr;
  }

  Tensor constant(const std::string& name) const override {
    const Value* value = find(name);
    return value != nullptr && value->is_constant ? value->stored : Tensor();
  }

  Value* find(const std::string& name) const {
    if (const auto found = values_.find(name); found != values_.end()) {
      return found->second.get();
    }
    return outer_ != nullptr ? outer_->find(name) : nullptr;
  }

  Value& at(const std::string& name) const {
    Value* value = find(name);
    if (value == nullptr) {
      fail<FormatError>("no input, initialiser or node gives the value '{}'", name);
    }
    return *value;
  }

  void define(const std::string& name, Value value) {
    if (name.empty()) {
      return;
    }
    const bool is_internal =
        value.owner == nullptr ? value.is_constant : value.source.kind == Source::Kind::node;
    if (!values_.emplace(name, std::make_unique<Value>(std::move(value))).second) {
      fail<FormatError>("two values are called '{}'", name);
    }
    if (is_internal && outer_ == nullptr) {
      graph_.internals.push_back({name, use(name, Role::fixed)});
    }
  }

  /// Where this graph gets the value called `name` from.
  Source use(const std::string& name, Role role) {
    Value& value = at(name);
    return reach(value, name, value.is_constant ? Role::fixed : role);
  }

  Source reach(Value& value, const std::string& name, Role role) {
    if (value.owner == this) {
      return value.source;
    }
    if (outer_ != nullptr) {
      const Source outside = outer_->reach(value, name, role);
      const auto [place, is_new] =
          capture_places_.emplace(outside, input_count_ + captures_.size());
      if (is_new) {
        captures_.push_back(outside);
      }
      return {Source::Kind::input, place->second};
    }
    if (!value.stocked.contains(role)) {
      const auto kind = role == Role::state ? ParameterKind::state : ParameterKind::weight;
      value.stocked[role] = role == Role::fixed ? stock_.add_constant(value.stored)
                                                : stock_.add_parameter(name, value.stored, kind);
    }
    return value.stocked[role];
  }

  void add_refused(const std::string& name, std::string reason) {
    add_step(
        {.operation = std::make_shared<symbol::Refused>("value", std::vector{std::move(reason)}),
         .scope = name},
        {name}, {});
  }

  void add_stored(const std::string& name, const TensorProto& tensor, bool is_fixed) {
    if (!tensor.value.defined()) {
      add_refused(name, "the dtype " + dtype_name(tensor.data_type));
      return;
    }
    const bool is_constant = is_fixed || !is_floating(tensor.value.dtype());
    define(name, {.from_shapes = is_constant, .stored = tensor.value, .is_constant = is_constant});
  }

  void add_input(const ValueInfoProto& input) {
    if (values_.contains(input.name)) {
      return;  // Before IR version 4, every initialiser had to be listed as an input.
    }
    if (std::optional<std::string> reason = refusal_of(input)) {
      add_refused(input.name, std::move(*reason));
      input_count_ += outer_ != nullptr ? 1 : 0;
      return;
    }
    define(input.name, {.owner = this, .source = {Source::Kind::input, input_count_++}});
    if (outer_ == nullptr) {
      stock_.definition.inputs.push_back(variable_of(input));
      stock_.definition.arguments.push_back({input.name, symbol::placeholder()});
    }
  }

  /// Appends `node`, and defines each of `outputs` as `like` is.
  void add_step(symbol::Node node, const Names& outputs, Value like) {
    like.owner = this;
    like.source = {Source::Kind::node, static_cast<int>(graph_.nodes.size())};
    graph_.nodes.push_back(std::move(node));
    for (const std::string& output : outputs) {
      define(output, like);
      ++like.source.output;
    }
  }

  std::vector<Source> operands_of(const Names& inputs, const std::vector<Role>& roles = {}) {
    std::vector<Source> operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      operands.push_back(inputs[i].empty()
                             ? Source{Source::Kind::absent}
                             : use(inputs[i], i < roles.size() ? roles[i] : Role::weight));
    }
    return operands;
  }

  static Names given(Names names) {
    while (!names.empty() && names.back().empty()) {
      names.pop_back();
    }
    return names;
  }

  // PyTorch writes a weight that happens to equal another as an `Identity` of that one.
  bool is_copied_weight(const NodeProto& node) const {
    return node.op_type == "Identity" && node.inputs.size() == 1 && node.outputs.size() == 1 &&
           at(node.inputs[0]).stored.defined() && !at(node.inputs[0]).is_constant &&
           !output_names_.contains(node.outputs[0]);
  }

  void add_node(const NodeProto& node) {
    if (node.domain.empty() && node.op_type == "Constant") {
      const TensorProto value = constant_of(node);
      add_stored(node.outputs[0], value, /*is_fixed=*/true);
    } else if (node.domain.empty() && is_copied_weight(node)) {
      define(node.outputs[0], {.stored = at(node.inputs[0]).stored});
    } else if (is_flow(node)) {
      add_flow(node);
    } else if (!given(node.outputs).empty()) {
      add_operator(node);
    }
  }

  void add_operator(const NodeProto& node) {
    Names inputs = given(node.inputs);
    const Names outputs = given(node.outputs);
    const int output_count = std::ssize(outputs);
    Tensors constants;
    bool are_constant = true;
    bool from_shapes = true;
    for (const std::string& input : inputs) {
      constants.push_back(constant(input));
      are_constant = are_constant && (input.empty() || at(input).is_constant);
      from_shapes = from_shapes && (input.empty() || at(input).from_shapes);
    }
    Operator made = make_operator(node, opset_, constants);
    Value like;
    if (made.operation->unsupported().empty()) {
      if (const auto results = are_constant && !made.varies
                                   ? fold(*made.operation, constants, output_count)
                                   : std::nullopt) {
        for (int i = 0; i < output_count; ++i) {
          define(outputs[i], {.from_shapes = true, .stored = (*results)[i], .is_constant = true});
        }
        return;
      }
      if (std::optional<Recognised> call = recognise(node, opset_, *this)) {
        made = {call->operation};
        inputs = call->inputs;
      }
      from_shapes = from_shapes && !made.varies;
      made.operation = scheduled(made.operation, from_shapes);
      like = {.producer = &node,
              .from_shapes = from_shapes || node.op_type == "Shape" || node.op_type == "Size"};
    }
    add_step({made.operation, operands_of(inputs, made.roles), output_count, node.name}, outputs,
             like);
  }

  void add_flow(const NodeProto& node) {
    std::vector<Source> operands = operands_of(node.inputs);
    // A loop's count and condition keep their places before the captured values.
    operands.resize(std::max<std::size_t>(operands.size(), 2), {Source::Kind::absent});
    Op op(node, opset_);
    define_flow(op, [&](const GraphProto& file) {
      GraphReader inner(stock_, opset_, this);
      Subgraph subgraph = {.graph = inner.read(file), .input_count = inner.input_count_};
      for (const Source& capture : inner.captures_) {
        subgraph.captures.push_back(static_cast<int>(operands.size()));
        operands.push_back(capture);
      }
      return subgraph;
    });
    add_step({finish(op).operation, operands, op.output_count(), node.name}, given(node.outputs),
             {});
  }

  Stock& stock_;
  const int opset_;
  GraphReader* const outer_;
  symbol::Graph graph_;
  std::unordered_map<std::string, std::unique_ptr<Value>> values_;
  std::set<std::string> output_names_;
  int input_count_ = 0;
  /// What the inputs after the declared ones are in the outer graph, and the reverse.
  std::vector<Source> captures_;
  std::map<Source, int> capture_places_;
};

}  // namespace

Stock read_graph(const GraphProto& graph, int opset) {
  if (graph.outputs.empty()) {
    fail<FormatError>("the graph has no outputs");
  }
  Stock stock;
  stock.definition.predict = GraphReader(stock, opset, nullptr).read(graph);
  stock.definition.train = stock.definition.predict;
  for (const ValueInfoProto& output : graph.outputs) {
    stock.definition.output_names.push_back(output.name);
  }
  return stock;
}

}  // namespace glueball::onnx
