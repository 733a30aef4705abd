#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "glueball/base/function_ref.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/inference.h"

namespace glueball::symbol {

/// What an inference knows of one property of each value in a graph.
template <class T>
class ValueTable {
 public:
  /// Nothing is known, and every node is due for a visit.
  explicit ValueTable(const Graph& graph) : graph_(graph) {
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const Source& source : graph.nodes[node].operands) {
        users_[source].push_back(node);
      }
      due_.insert(due_.end(), node);
    }
  }

  /// The value at a port of `node`. It is absent if there is no such port.
  Source at(int node, Port port) const {
    const Node& step = graph_.nodes[node];
    if (port.index < 0 ||
        port.index >= (port.is_output ? step.output_count : std::ssize(step.operands))) {
      return {Source::Kind::absent};
    }
    return port.is_output ? Source{Source::Kind::node, node, port.index}
                          : step.operands[port.index];
  }

  std::optional<T> get(const Source& source) const {
    const auto found = known_.find(source);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  }

  const std::map<Source, T>& known() const { return known_; }

  /// Notes `value`, and makes the nodes that produce or use `source` due.
  void set(const Source& source, T value) {
    known_.insert_or_assign(source, std::move(value));
    if (const auto users = users_.find(source); users != users_.end()) {
      due_.insert(users->second.begin(), users->second.end());
    }
    if (source.kind == Source::Kind::node) {
      due_.insert(source.index);
    }
  }

  /// Visits the nodes that are due, the earliest first, until none is.
  void propagate(FunctionRef<void(int node)> visit) {
    while (!due_.empty()) {
      visit(due_.extract(due_.begin()).value());
    }
  }

 private:
  const Graph& graph_;
  std::map<Source, T> known_;
  std::map<Source, std::vector<int>> users_;
  std::set<int> due_;
};

/// Calls `visit` with each input of `definition`, and then with each parameter.
inline void for_each_variable(const Definition& definition,
                              FunctionRef<void(const Source&, const Variable&)> visit) {
  for (int i = 0; i < std::ssize(definition.inputs); ++i) {
    visit({Source::Kind::input, i}, definition.inputs[i]);
  }
  for (int i = 0; i < std::ssize(definition.parameters); ++i) {
    visit({Source::Kind::parameter, i}, definition.parameters[i]);
  }
}

}  // namespace glueball::symbol
