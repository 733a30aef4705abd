#include "glueball/symbol/prune.h"

#include <set>

#include "glueball/symbol/control_flow.h"

namespace glueball::symbol {
namespace {

using Kind = Source::Kind;
using Purpose = Operation::Purpose;

/// How many of the last operands of `node` are parameters that it updates.
std::int64_t update_count(const Node& node) {
  if (const Flow* flow = flow_of(node)) {
    return flow->update_count;
  }
  return node.operation->purpose() == Purpose::update ? 1 : 0;
}

/// The nodes and the variables that a graph's outputs need.
class Needs {
 public:
  /// `variables` are needed in any case, as are running statistics that only predictions read.
  Needs(const Graph& graph, std::set<Source> variables)
      : graph_(graph), nodes_(graph.nodes.size()), others_(std::move(variables)) {
    for (const Source& output : graph.outputs) {
      add(output);
    }
    while (add_updates()) {
    }
    add_checks();
  }

  const std::set<Source>& variables() const { return others_; }

  bool has(const Source& source) const {
    return source.kind == Kind::node ? nodes_[source.index] : others_.contains(source);
  }

 private:
  void add(const Source& root) {
    for (std::vector<Source> open = {root}; !open.empty();) {
      const Source source = open.back();
      open.pop_back();
      if (source.kind != Kind::node) {
        others_.insert(source);
      } else if (!nodes_[source.index]) {
        nodes_[source.index] = true;
        const std::vector<Source>& operands = graph_.nodes[source.index].operands;
        open.insert(open.end(), operands.begin(), operands.end());
      }
    }
  }

  /// Returns whether there were any, since what they store may need further parameters.
  bool add_updates() {
    bool added = false;
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      const Node& node = graph_.nodes[i];
      if (!nodes_[i] && std::any_of(node.operands.end() - update_count(node), node.operands.end(),
                                    [&](const Source& parameter) { return has(parameter); })) {
        add({Kind::node, i});
        added = true;
      }
    }
    return added;
  }

  void add_checks() {
    std::vector<bool> at_hand = nodes_;
    const auto is_at_hand = [&](const Source& source) {
      return source.kind == Kind::node ? at_hand[source.index]
                                       : source.kind == Kind::constant || has(source);
    };
    for (int i = 0; i < std::ssize(nodes_); ++i) {
      const Node& node = graph_.nodes[i];
      const Purpose purpose = node.operation->purpose();
      if ((purpose == Purpose::size || purpose == Purpose::check) &&
          std::all_of(node.operands.begin(), node.operands.end(), is_at_hand)) {
        at_hand[i] = true;
        if (purpose == Purpose::check) {
          add({Kind::node, i});
        }
      }
    }
  }

  const Graph& graph_;
  std::vector<bool> nodes_;
  std::set<Source> others_;
};

/// Keeps the `items` that are `used`, and returns each one's new place, or -1.
template <class T>
std::vector<int> keep(std::vector<T>& items, const std::vector<bool>& used) {
  std::vector<T> kept;
  std::vector<int> places;
  for (std::size_t i = 0; i < items.size(); ++i) {
    places.push_back(used[i] ? std::ssize(kept) : -1);
    if (used[i]) {
      kept.push_back(std::move(items[i]));
    }
  }
  items = std::move(kept);
  return places;
}

void renumber(Graph& graph, Kind kind, const std::vector<int>& places) {
  move_sources(graph, [&](const Source& source) -> Source {
    if (source.kind != kind) {
      return source;
    }
    const int place = places[source.index];
    return place < 0 ? Source{Kind::absent} : Source{kind, place, source.output};
  });
}

/// Whether a node or an output uses each of the `count` sources of that `kind`.
std::vector<bool> uses(const Definition& definition, Kind kind, std::size_t count) {
  std::vector<bool> used(count);
  const auto note = [&](const std::vector<Source>& sources) {
    for (const Source& source : sources) {
      if (source.kind == kind) {
        used[source.index] = true;
      }
    }
  };
  for (const Graph* graph : {definition.predict.get(), definition.train.get()}) {
    if (graph != nullptr) {
      note(graph->outputs);
      for (const Node& node : graph->nodes) {
        note(node.operands);
      }
    }
  }
  return used;
}

template <class T>
void keep_sources(Definition& definition, Kind kind, std::vector<T>& items,
                  const std::vector<bool>& used) {
  const std::vector<int> places = keep(items, used);
  change_graphs(definition, [&](Graph& graph) { renumber(graph, kind, places); });
}

}  // namespace

void change_graphs(Definition& definition, FunctionRef<void(Graph&)> change) {
  const auto changed = [&](Graph graph) {
    change(graph);
    return std::make_shared<const Graph>(std::move(graph));
  };
  const bool is_one_graph = definition.train == definition.predict;
  definition.predict = changed(*definition.predict);
  if (definition.train) {
    definition.train = is_one_graph ? definition.predict : changed(*definition.train);
  }
}

void move_sources(Graph& graph, FunctionRef<Source(const Source&)> move) {
  for (Node& node : graph.nodes) {
    std::transform(node.operands.begin(), node.operands.end(), node.operands.begin(), move);
  }
  std::transform(graph.outputs.begin(), graph.outputs.end(), graph.outputs.begin(), move);
  for (NamedValue& value : graph.internals) {
    value.source = move(value.source);
  }
  std::erase_if(graph.internals,
                [](const NamedValue& value) { return value.source.kind == Kind::absent; });
}

void prune(Definition& definition) {
  const std::set<Source> for_predicting = Needs(*definition.predict, {}).variables();
  change_graphs(definition, [&](Graph& graph) {
    const Needs needs(graph, for_predicting);
    std::vector<bool> needed(graph.nodes.size());
    for (int i = 0; i < std::ssize(needed); ++i) {
      needed[i] = needs.has({Kind::node, i});
    }
    renumber(graph, Kind::node, keep(graph.nodes, needed));
  });
  prune_parameters(definition);
}

void prune_parameters(Definition& definition) {
  keep_sources(definition, Kind::parameter, definition.parameters,
               uses(definition, Kind::parameter, definition.parameters.size()));
  keep_sources(definition, Kind::constant, definition.constants,
               uses(definition, Kind::constant, definition.constants.size()));
}

void prune_arguments(Definition& definition) {
  std::vector<bool> inputs = uses(definition, Kind::input, definition.inputs.size());
  std::vector<bool> arguments;
  auto first = inputs.begin();
  for (const Tree::Field& argument : definition.arguments) {
    const auto last = first + std::ssize(argument.value.flatten());
    arguments.push_back(first == last || std::find(first, last, true) != last);
    std::fill(std::exchange(first, last), last, arguments.back());
  }
  keep(definition.arguments, arguments);
  keep_sources(definition, Kind::input, definition.inputs, inputs);
}

}  // namespace glueball::symbol
