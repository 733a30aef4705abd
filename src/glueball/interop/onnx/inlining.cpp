#include "glueball/interop/onnx/inlining.h"

#include <map>
#include <set>
#include <unordered_map>

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/message_reader.h"
#include "glueball/symbol/control_flow.h"

namespace glueball::onnx {
namespace {

constexpr int deepest_call = 64;

/// Each name that `node` reads, in its subgraphs too.
void add_reads(const NodeProto& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const AttributeProto& attribute : node.attributes) {
    if (!attribute.graph) {
      continue;
    }
    const GraphProto& graph = *attribute.graph;
    std::vector<std::string_view> inner;
    std::set<std::string_view> own;
    for (const NodeProto& step : graph.nodes) {
      add_reads(step, inner);
      own.insert(step.outputs.begin(), step.outputs.end());
    }
    for (const ValueInfoProto& output : graph.outputs) {
      inner.push_back(output.name);
    }
    for (const ValueInfoProto& input : graph.inputs) {
      own.insert(input.name);
    }
    for (const TensorProto& initializer : graph.initializers) {
      own.insert(initializer.name);
    }
    std::ranges::copy_if(inner, std::back_inserter(names),
                         [&](std::string_view name) { return !own.contains(name); });
  }
}

/// Nodes that are in order keep it, since that is the order of random draws.
std::vector<NodeProto> sorted(std::vector<NodeProto> nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) {
      producers.emplace(output, i);
    }
  }
  producers.erase("");
  std::vector<std::vector<std::size_t>> users(nodes.size());
  std::vector<int> awaited(nodes.size());
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::vector<std::string_view> reads;
    add_reads(nodes[i], reads);
    for (const std::string_view name : reads) {
      if (const auto producer = producers.find(name); producer != producers.end()) {
        users[producer->second].push_back(i);
        ++awaited[i];
      }
    }
    if (awaited[i] == 0) {
      ready.insert(i);
    }
  }
  std::vector<NodeProto> ordered;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(std::move(nodes[next]));
    for (const std::size_t user : users[next]) {
      if (--awaited[user] == 0) {
        ready.insert(user);
      }
    }
  }
  if (ordered.size() < nodes.size()) {
    const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
    fail<FormatError>("{}: it depends on a cycle of nodes",
                      describe(nodes[stuck - awaited.begin()]));
  }
  return ordered;
}

/// What the names and the attribute references in one call of a function stand for.
struct Frame {
  std::string prefix;
  std::map<std::string, std::string> names;
  std::map<std::string, const AttributeProto*> attributes;
  int call_depth = 0;

  std::string operator()(const std::string& name) const {
    const auto found = names.find(name);
    if (found != names.end()) {
      return found->second;
    }
    return name.empty() ? name : prefix + name;
  }
};

class Inliner {
 public:
  explicit Inliner(const ModelProto& model) {
    for (const FunctionProto& function : model.functions) {
      functions_[{function.domain, function.name, function.overload}] = &function;
    }
  }

  GraphProto expand(const GraphProto& graph, const Frame& frame, int depth) {
    if (depth > symbol::max_flow_depth) {
      fail<FormatError>("its graphs are nested more than {} deep", symbol::max_flow_depth);
    }
    GraphProto flat = {
        .initializers = graph.initializers, .inputs = graph.inputs, .outputs = graph.outputs};
    count(flat.initializers.size() + flat.inputs.size() + flat.outputs.size());
    for (TensorProto& initializer : flat.initializers) {
      initializer.name = frame(initializer.name);
    }
    for (auto* values : {&flat.inputs, &flat.outputs}) {
      for (ValueInfoProto& value : *values) {
        value.name = frame(value.name);
      }
    }
    add_nodes(graph.nodes, frame, depth, flat.nodes);
    flat.nodes = sorted(std::move(flat.nodes));
    return flat;
  }

 private:
  void count(std::size_t parts) {
    parts_ += static_cast<std::int64_t>(parts);
    if (parts_ > most_parts) {
      fail<FormatError>("its functions expand to more than {} nodes, names and attributes",
                        most_parts);
    }
  }

  void add_nodes(const std::vector<NodeProto>& nodes, const Frame& frame, int depth,
                 std::vector<NodeProto>& flat) {
    for (const NodeProto& original : nodes) {
      NodeProto node = bound(original, frame, depth);
      const auto function = functions_.find({node.domain, node.op_type, node.overload});
      if (function == functions_.end()) {
        flat.push_back(std::move(node));
      } else {
        add_call(node, *function->second, frame.call_depth + 1, depth, flat);
      }
    }
  }

  NodeProto bound(NodeProto node, const Frame& frame, int depth) {
    node.name = node.name.empty() ? "" : frame.prefix + node.name;
    std::ranges::transform(node.inputs, node.inputs.begin(), std::cref(frame));
    std::ranges::transform(node.outputs, node.outputs.begin(), std::cref(frame));
    count(1 + node.inputs.size() + node.outputs.size() + node.attributes.size());
    std::vector<AttributeProto> attributes;
    for (const AttributeProto& attribute : node.attributes) {
      const bool is_own = attribute.reference.empty();
      const auto given = frame.attributes.find(attribute.reference);
      if (!is_own && given == frame.attributes.end()) {
        continue;
      }
      AttributeProto& value = attributes.emplace_back(is_own ? attribute : *given->second);
      value.name = attribute.name;
      if (value.graph) {
        // A graph that the caller passed already has the caller's names.
        const Frame unchanged = {.call_depth = frame.call_depth};
        value.graph = std::make_shared<GraphProto>(
            expand(*value.graph, is_own ? frame : unchanged, depth + 1));
      }
    }
    node.attributes = std::move(attributes);
    return node;
  }

  void add_call(const NodeProto& call, const FunctionProto& function, int call_depth, int depth,
                std::vector<NodeProto>& flat) {
    if (call_depth > deepest_call) {
      fail<FormatError>("the function '{}' is recursive, or more than {} calls deep", function.name,
                        deepest_call);
    }
    if (call.inputs.size() > function.inputs.size() ||
        call.outputs.size() > function.outputs.size()) {
      fail<FormatError>("{}: it has more inputs or outputs than its function", describe(call));
    }
    count(function.inputs.size() + function.attributes.size());
    Frame frame = {.prefix = fmt::format("{}#{}/", function.name, calls_[function.name]++),
                   .call_depth = call_depth};
    for (const auto* attributes : {&function.attributes, &call.attributes}) {
      for (const AttributeProto& attribute : *attributes) {
        frame.attributes[attribute.name] = &attribute;
      }
    }
    for (std::size_t i = 0; i < function.inputs.size(); ++i) {
      frame.names[function.inputs[i]] = i < call.inputs.size() ? call.inputs[i] : "";
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      const std::string& output = call.outputs[i];
      if (!output.empty() && !frame.names.emplace(function.outputs[i], output).second) {
        flat.push_back({"Identity", {frame(function.outputs[i])}, {output}});
      }
    }
    add_nodes(function.nodes, frame, depth, flat);
  }

  std::map<std::array<std::string, 3>, const FunctionProto*> functions_;
  std::map<std::string, int> calls_;
  std::int64_t parts_ = 0;
};

}  // namespace

GraphProto flat_graph(const ModelProto& model) { return Inliner(model).expand(model.graph, {}, 0); }

std::string describe(const NodeProto& node) {
  const bool goes_by_output = node.name.empty() && !node.outputs.empty();
  return fmt::format("{} ({})", goes_by_output ? node.outputs[0] : node.name, node.op_type);
}

}  // namespace glueball::onnx
