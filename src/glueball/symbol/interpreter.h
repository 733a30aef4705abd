#pragma once

#include <span>
#include <vector>

#include "glueball/params/parameter.h"
#include "glueball/symbol/graph.h"

namespace glueball::symbol {

/// What a graph's sources stand for in one run.
struct Bindings {
  std::span<const Tensor> inputs;
  std::span<const Parameter> parameters;
  std::span<const Tensor> constants;
  DTypeMap dtypes;
  /// In a graph within a node, that node's `Invocation::slots` for the inputs. Otherwise empty.
  std::span<const Parameter* const> input_slots;
};

/// Runs a graph node by node. Each value is dropped after its last use: that bounds memory in eager
/// mode, and in a hybrid region only what nothing holds can fuse.
class Interpreter {
 public:
  explicit Interpreter(std::shared_ptr<const Graph> graph);

  /// The graph's result. Threads may call this at once.
  Tree run(const Bindings& bindings) const;
  /// The same without its nesting.
  Tensors run_flat(const Bindings& bindings) const;

 private:
  /// A value that something uses, and its place in a run's table.
  struct Slot {
    Source source;
    int place;
  };

  /// A node's traffic with that table.
  struct Step {
    SmallVector<int, 4> operands;
    SmallVector<int, 4> expiring;
    SmallVector<Slot, 1> results;
    std::vector<const NamedValue*> internals;
    bool first_expires = false;
    bool is_skipped = false;
  };

  void run_node(std::size_t index, const Bindings& bindings, Tensors& table) const;

  std::shared_ptr<const Graph> graph_;
  std::vector<Slot> bound_;
  std::vector<Step> steps_;
  std::vector<int> outputs_;
  std::size_t table_size_ = 0;
};

}  // namespace glueball::symbol
