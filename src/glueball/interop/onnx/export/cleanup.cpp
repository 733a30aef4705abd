#include "glueball/interop/onnx/export/cleanup.h"

#include <algorithm>
#include <unordered_map>

#include "glueball/base/function_ref.h"

namespace glueball::onnx::exporting {
namespace {

using Names = std::unordered_set<std::string>;
using Renamings = std::unordered_map<std::string, std::string>;

void change_subgraphs(NodeProto& node, FunctionRef<void(GraphProto&)> change) {
  for (AttributeProto& attribute : node.attributes) {
    if (attribute.graph) {
      auto body = std::make_shared<GraphProto>(*attribute.graph);
      change(*body);
      attribute.graph = std::move(body);
    }
  }
}

void drop_dead_nodes(GraphProto& graph, Names& needed) {
  for (const ValueInfoProto& output : graph.outputs) {
    needed.insert(output.name);
  }
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  std::vector<NodeProto> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::any_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
      needed.insert(node->inputs.begin(), node->inputs.end());
      change_subgraphs(*node, [&](GraphProto& body) { drop_dead_nodes(body, needed); });
      kept.push_back(std::move(*node));
    }
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
}

// An output keeps its `Identity` if it is an input, a value of an outer graph or another output.
void fold_identities(GraphProto& graph, Renamings& renamings) {
  Names made_here;
  std::erase_if(graph.nodes, [&](const NodeProto& node) {
    if (node.op_type != "Identity") {
      made_here.insert(node.outputs.begin(), node.outputs.end());
      return false;
    }
    return made_here.contains(node.inputs[0]) &&
           renamings.emplace(node.inputs[0], node.outputs[0]).second;
  });
  const auto rename = [&](std::string& name) {
    if (const auto found = renamings.find(name); found != renamings.end()) {
      name = found->second;
    }
  };
  for (NodeProto& node : graph.nodes) {
    std::for_each(node.inputs.begin(), node.inputs.end(), rename);
    std::for_each(node.outputs.begin(), node.outputs.end(), rename);
    change_subgraphs(node, [&](GraphProto& body) { fold_identities(body, renamings); });
  }
}

}  // namespace

Names clean_up(GraphProto& graph) {
  Names needed;
  drop_dead_nodes(graph, needed);
  std::erase_if(graph.initializers,
                [&](const TensorProto& tensor) { return !needed.contains(tensor.name); });
  Renamings renamings;
  fold_identities(graph, renamings);
  return needed;
}

}  // namespace glueball::onnx::exporting
