#include "glueball/interop/mxnet/graph_file.h"

#include "glueball/base/fail.h"
#include "glueball/io/file.h"

namespace glueball::mxnet {
namespace {

/// The most outputs that a node can have. It bounds the memory that one entry can claim.
constexpr std::int64_t most_outputs = 1 << 16;

std::vector<Entry> read_entries(const io::Json& list, std::size_t node_count) {
  std::vector<Entry> entries;
  for (const io::Json& entry : list.array()) {
    if (entry.array().size() < 2) {
      fail<FormatError>("expected [node, output], but found {}", entry.excerpt());
    }
    const std::int64_t node = entry.array()[0].integer();
    const std::int64_t output = entry.array()[1].integer();
    if (node < 0 || static_cast<std::size_t>(node) >= node_count) {
      fail<FormatError>("the node id {} is out of range: the graph has {} nodes", node, node_count);
    }
    if (output < 0 || output >= most_outputs) {
      fail<FormatError>("the output {} of node {} is out of range", output, node);
    }
    entries.push_back({static_cast<int>(node), static_cast<int>(output)});
  }
  return entries;
}

FileNode read_node(const io::Json& json, std::size_t node_count) {
  FileNode node = {.op = json.at("op").string(), .name = json.at("name").string()};
  io::locate_errors(node.called(), [&] {
    node.inputs = read_entries(json.at("inputs"), node_count);
    // From the oldest spelling to the newest, which wins.
    for (const char* const field : {"param", "attr", "attrs"}) {
      const io::Json* map = json.find(field);
      for (const auto& [key, value] : map != nullptr ? map->object() : io::Json::Object()) {
        node.attributes[key] = value.string();
      }
    }
    if (const io::Json* subgraphs = json.find("subgraphs")) {
      for (const io::Json& subgraph : subgraphs->array()) {
        node.subgraphs.push_back(&subgraph);
      }
    }
  });
  return node;
}

/// One of the graph's own attributes, which look like `["int", 10901]`.
std::optional<int> graph_attribute(const io::Json& graph, std::string_view key) {
  const io::Json* attributes = graph.find("attrs");
  const io::Json* typed = attributes != nullptr ? attributes->find(key) : nullptr;
  if (typed == nullptr) {
    return std::nullopt;
  }
  if (typed->array().size() != 2) {
    fail<FormatError>("{}: expected [\"int\", value], but found {}", key, typed->excerpt());
  }
  return std::clamp<std::int64_t>(typed->array()[1].integer(), 0, std::numeric_limits<int>::max());
}

}  // namespace

std::string FileNode::called() const {
  return fmt::format("{} ({})", name, is_variable() ? "variable" : op);
}

GraphFile::GraphFile(const io::Json& json) {
  if (json.find("nodes") == nullptr || json.find("heads") == nullptr) {
    fail<FormatError>("this JSON is no MXNet graph: it lacks \"{}\"",
                      json.find("nodes") == nullptr ? "nodes" : "heads");
  }
  const io::Json::Array& listed = json.at("nodes").array();
  for (const io::Json& node : listed) {
    io::locate_errors(fmt::format("node {}", nodes.size()),
                      [&] { nodes.push_back(read_node(node, listed.size())); });
  }
  io::locate_errors("heads", [&] { heads = read_entries(json.at("heads"), listed.size()); });
  if (heads.empty()) {
    fail<FormatError>("the graph has no outputs: its \"heads\" are empty");
  }
  version = graph_attribute(json, "mxnet_version");
  numpy_shape = graph_attribute(json, "is_np_shape").value_or(0) != 0;

  const auto note_uses = [this](const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      nodes[entry.node].used_outputs = std::max(nodes[entry.node].used_outputs, entry.output + 1);
    }
  };
  note_uses(heads);
  for (const FileNode& node : nodes) {
    note_uses(node.inputs);
  }
}

std::vector<int> GraphFile::order() const {
  enum class State : std::uint8_t { unseen, open, done };
  struct Visit {
    int node;
    std::size_t next_input = 0;
  };
  std::vector<State> states(nodes.size());
  std::vector<Visit> path;
  const auto enter = [&](int node) {
    if (states[node] == State::open) {
      fail<FormatError>("the graph has a cycle: node {}, {}, depends on its own output", node,
                        nodes[node].called());
    }
    if (states[node] == State::unseen) {
      states[node] = State::open;
      path.push_back({node});
    }
  };
  std::vector<int> sorted;
  for (const Entry& head : heads) {
    for (enter(head.node); !path.empty();) {
      Visit& visit = path.back();
      if (visit.next_input < nodes[visit.node].inputs.size()) {
        enter(nodes[visit.node].inputs[visit.next_input++].node);
      } else {
        states[visit.node] = State::done;
        sorted.push_back(visit.node);
        path.pop_back();
      }
    }
  }
  return sorted;
}

}  // namespace glueball::mxnet
