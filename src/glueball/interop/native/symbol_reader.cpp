#include "glueball/interop/native/symbol_reader.h"

#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/base/number_text.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/native/flows.h"
#include "glueball/interop/native/sizes.h"
#include "glueball/interop/native/values.h"
#include "glueball/io/file.h"
#include "glueball/ops/registry.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/primitive.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::native {
namespace {

using io::Json;
using symbol::Source;

int parse_index(std::string_view digits) {
  const int index = number_from<int>(digits).value_or(-1);
  if (index < 0) {
    fail<FormatError>("'{}' is not an index", digits);
  }
  return index;
}

void check_input_count(std::string_view op, int expected, std::size_t count) {
  if (expected == engine::variadic ? count == 0 : count != static_cast<std::size_t>(expected)) {
    fail<FormatError>("{} takes {} inputs, not {}", op,
                      expected == engine::variadic ? "one or more" : std::to_string(expected),
                      count);
  }
}

class Reader {
 public:
  Reader(const ParameterStore& store, Tensors constants, Unsupported& unsupported)
      : store_(store),
        unsupported_(unsupported),
        stored_count_(static_cast<int>(constants.size())),
        definition_{.constants = std::move(constants)} {}

  symbol::Definition read(const Json& json) {
    unsupported_.add_other_members(json, {"arguments", "output_names", "predict", "train"});
    for (const auto& [name, nesting] : json.at("arguments").object()) {
      definition_.arguments.push_back(
          {name, read_tree(nesting, [this](const Json& input) { read_input(input); })});
    }
    definition_.predict = read_graph(json.at("predict"), "predict");
    if (const Json* names = json.find("output_names")) {
      read_output_names(*names);
    }
    if (const Json* train = json.find("train")) {
      const auto* name = train->get_if<std::string>();
      const bool is_same = name != nullptr && *name == "predict";
      definition_.train = is_same ? definition_.predict : read_graph(*train, "train");
    }
    return std::move(definition_);
  }

 private:
  void read_input(const Json& json) {
    const symbol::Variable input = native::read_input(json, unsupported_);
    input_indices_.emplace(input.name, definition_.inputs.size());
    definition_.inputs.push_back(input);
  }

  void read_output_names(const Json& names) {
    for (const Json& name : names.array()) {
      definition_.output_names.push_back(name.string());
    }
    if (definition_.output_names.size() != definition_.predict->outputs.size()) {
      fail<FormatError>("there are {} output_names for {} outputs", definition_.output_names.size(),
                        definition_.predict->outputs.size());
    }
  }

  std::shared_ptr<const symbol::Graph> read_graph(const Json& json, std::string_view mode) {
    symbol::Graph graph;
    io::locate_errors(mode, [&] {
      unsupported_.add_other_members(json, {"nodes", "result", "internals"});
      for (const Json& node : json.at("nodes").array()) {
        io::locate_errors(fmt::format("node {}", graph.nodes.size()),
                          [&] { graph.nodes.push_back(read_node(node)); });
      }
      graph.result = read_tree(json.at("result"), [&](const Json& output) {
        graph.outputs.push_back(read_operand(output));
      });
      if (const Json* internals = json.find("internals")) {
        for (const auto& [name, operand] : internals->object()) {
          graph.internals.push_back({name, read_operand(operand)});
        }
      }
    });
    return std::make_shared<const symbol::Graph>(std::move(graph));
  }

  symbol::Node read_node(const Json& json) {
    unsupported_.add_other_members(
        json, {"op", "inputs", "attributes", "outputs", "paused", "scope", "subgraphs"});
    symbol::Node node;
    for (const Json& operand : json.at("inputs").array()) {
      node.operands.push_back(read_operand(operand));
    }
    if (const Json* count = json.find("outputs")) {
      node.output_count = parse_index(count->excerpt());
    }
    const std::string& name = json.at("op").string();
    const Json* stated = json.find("attributes");
    const Json attributes = stated != nullptr ? *stated : Json::Object();
    if (std::optional<symbol::Flow> flow = read_flow(name, attributes, unsupported_)) {
      flow->bodies = read_bodies(json.at("subgraphs"));
      check_flow(*flow, std::ssize(node.operands), node.output_count);
      node.operation = std::make_shared<symbol::ControlFlow>(std::move(*flow));
    } else {
      node.operation = read_operation(name, attributes, node.operands);
      if (json.find("subgraphs") != nullptr) {
        unsupported_.add(fmt::format("subgraphs in '{}'", name));
      }
    }
    if (const Json* paused = json.find("paused")) {
      node.paused = paused->boolean();
    }
    if (const Json* scope = json.find("scope")) {
      node.scope = scope->string();
    }
    return node;
  }

  std::vector<std::shared_ptr<const symbol::Graph>> read_bodies(const Json& json) {
    const engine::Override deeper(depth_, depth_ + 1);
    if (depth_ > symbol::max_flow_depth) {
      fail<FormatError>("subgraphs are nested more than {} deep", symbol::max_flow_depth);
    }
    std::vector<std::shared_ptr<const symbol::Graph>> bodies;
    for (const Json& body : json.array()) {
      bodies.push_back(read_graph(body, fmt::format("subgraph {}", bodies.size())));
    }
    return bodies;
  }

  /// Null for an unknown operator, which is noted. Dynamic sizes are added to `operands`.
  std::shared_ptr<const symbol::Operation> read_operation(const std::string& name,
                                                          const Json& attributes,
                                                          std::vector<Source>& operands) {
    if (name == symbol::Update::op_name) {
      check_input_count(name, 2, operands.size());
      unsupported_.add_other_members(attributes, {});
      return std::make_shared<symbol::Update>();
    }
    if (const SizeOperation size = read_size_operation(name, attributes, unsupported_);
        size.operation) {
      check_input_count(name, size.inputs, operands.size());
      return size.operation;
    }
    const engine::Op* op = find_op(name);
    if (op == nullptr) {
      unsupported_.add(fmt::format("the operator '{}'", name));
      return nullptr;
    }
    check_input_count(name, op->inputs, operands.size());
    const auto add_size = [&](const Json& size) { operands.push_back(read_operand(size)); };
    return std::make_shared<symbol::Primitive>(
        *op, read_attributes(*op, attributes, add_size, unsupported_));
  }

  Source read_operand(const Json& json) {
    if (std::optional<Tensor> scalar = read_scalar(json)) {
      definition_.constants.push_back(std::move(*scalar));
      return {Source::Kind::constant, static_cast<int>(definition_.constants.size() - 1)};
    }
    const std::string& text = json.string();
    const std::string rest = text.empty() ? "" : text.substr(1);
    if (text.starts_with('%')) {
      const std::size_t dot = rest.find('.');
      return {Source::Kind::node, parse_index(rest.substr(0, dot)),
              dot == std::string::npos ? 0 : parse_index(rest.substr(dot + 1))};
    }
    if (text.starts_with('@')) {
      return {Source::Kind::parameter, parameter_index(rest)};
    }
    if (text.starts_with('$') && depth_ > 0) {
      return {Source::Kind::input, parse_index(rest)};
    }
    if (text.starts_with('$') && input_indices_.contains(rest)) {
      return {Source::Kind::input, input_indices_.at(rest)};
    }
    if (text.starts_with('#') && parse_index(rest) < stored_count_) {
      return {Source::Kind::constant, parse_index(rest)};
    }
    fail<FormatError>("{} refers to nothing in the file", json.excerpt());
  }

  int parameter_index(const std::string& name) {
    const auto [entry, is_new] = parameter_indices_.emplace(name, definition_.parameters.size());
    if (is_new) {
      const std::optional<Parameter> parameter = store_.get(name);
      if (!parameter) {
        fail<FormatError>("the parameter '{}' is not in the file", name);
      }
      definition_.parameters.push_back(symbol::variable_for(name, *parameter));
    }
    return entry->second;
  }

  const ParameterStore& store_;
  Unsupported& unsupported_;
  const int stored_count_;
  /// How many subgraphs the one that is being read stands in, itself included.
  int depth_ = 0;
  symbol::Definition definition_;
  std::unordered_map<std::string, int> input_indices_;
  std::unordered_map<std::string, int> parameter_indices_;
};

}  // namespace

Symbol read_symbol(const Json& json, const ParameterStore& parameters, Tensors constants,
                   Unsupported& unsupported) {
  symbol::Definition definition = Reader(parameters, std::move(constants), unsupported).read(json);
  unsupported.check();
  return Symbol(std::move(definition));
}

}  // namespace glueball::native
