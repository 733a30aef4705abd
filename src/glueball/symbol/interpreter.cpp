#include "glueball/symbol/interpreter.h"

#include <map>

#include "glueball/base/fail.h"
#include "glueball/engine/block_path.h"
#include "glueball/engine/thread_state.h"
#include "glueball/symbol/invoke.h"
#include "glueball/symbol/on_demand.h"

namespace glueball::symbol {
namespace {

Tensor bound_value(const Source& source, const Bindings& bindings) {
  if (source.kind == Source::Kind::parameter) {
    return bindings.parameters[source.index].data();
  }
  if (source.kind == Source::Kind::absent) {
    return {};
  }
  return (source.kind == Source::Kind::input ? bindings.inputs : bindings.constants)[source.index];
}

const Parameter* slot_of(const Source& source, const Bindings& bindings) {
  if (source.kind == Source::Kind::parameter) {
    return &bindings.parameters[source.index];
  }
  const bool is_passed = source.kind == Source::Kind::input && !bindings.input_slots.empty();
  return is_passed ? bindings.input_slots[source.index] : nullptr;
}

/// Whether `node` runs only on demand, and none of its outputs is among the `used`.
bool is_idle(const Graph& graph, int node, const std::map<Source, int>& used) {
  return dynamic_cast<const OnDemand*>(graph.nodes[node].operation.get()) != nullptr &&
         used.lower_bound({Source::Kind::node, node}) ==
             used.lower_bound({Source::Kind::node, node + 1});
}

// A trace of this run keeps the names of the inner values, below that of the running block.
void name_internal(const NamedValue& internal, const Tensor& value) {
  const std::string path = engine::block_path();
  engine::thread_state.tracer->on_internal(
      path.empty() ? internal.name : path + '.' + internal.name, value);
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<const Graph> graph)
    : graph_(std::move(graph)), steps_(graph_->nodes.size()) {
  std::map<Source, int> places;
  for (const Source& output : graph_->outputs) {
    outputs_.push_back(places.emplace(output, places.size()).first->second);
  }
  // Going backwards, the first sight of a value is its last use.
  for (std::size_t i = steps_.size(); i-- > 0;) {
    Step& step = steps_[i];
    step.is_skipped = is_idle(*graph_, static_cast<int>(i), places);
    if (step.is_skipped) {
      continue;
    }
    for (const Source& operand : graph_->nodes[i].operands) {
      const auto [entry, is_last_use] = places.emplace(operand, places.size());
      if (is_last_use) {
        step.expiring.push_back(entry->second);
        step.first_expires |= step.operands.empty();
      }
      step.operands.push_back(entry->second);
    }
  }
  for (const auto& [source, place] : places) {
    if (source.kind == Source::Kind::node) {
      steps_[source.index].results.push_back({source, place});
    } else {
      bound_.push_back({source, place});
    }
  }
  for (const NamedValue& internal : graph_->internals) {
    if (internal.source.kind == Source::Kind::node) {
      steps_[internal.source.index].internals.push_back(&internal);
    }
  }
  table_size_ = places.size();
}

Tree Interpreter::run(const Bindings& bindings) const {
  return graph_->result.unflatten(run_flat(bindings));
}

Tensors Interpreter::run_flat(const Bindings& bindings) const {
  Tensors table(table_size_);
  for (const Slot& slot : bound_) {
    table[slot.place] = bound_value(slot.source, bindings);
  }
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    if (!steps_[i].is_skipped) {
      run_node(i, bindings, table);
    }
  }
  Tensors outputs;
  outputs.reserve(outputs_.size());
  for (const int place : outputs_) {
    outputs.push_back(table[place]);
  }
  return outputs;
}

void Interpreter::run_node(std::size_t index, const Bindings& bindings, Tensors& table) const {
  const Node& node = graph_->nodes[index];
  const Step& step = steps_[index];
  SmallVector<const Tensor*, 8> operands;
  SmallVector<const Parameter*, 8> slots;
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    operands.push_back(&table[step.operands[i]]);
    slots.push_back(slot_of(node.operands[i], bindings));
  }

  engine::ThreadState& state = engine::thread_state;
  const engine::Scope scope{.name = node.scope, .outer = state.scope};
  const engine::Override in_scope(state.scope, node.scope.empty() ? state.scope : &scope);
  const engine::Override recording(state.recording, state.recording && !node.paused);
  const auto first = step.first_expires ? engine::FirstInput::replaced : engine::FirstInput::kept;
  engine::Results results =
      invoke(*graph_, index, {operands, slots, node.output_count, first, bindings.dtypes});

  if (state.tracer != nullptr) {
    const engine::Override outside(state.scope, scope.outer);
    for (const NamedValue* internal : step.internals) {
      name_internal(*internal, results[internal->source.output]);
    }
  }
  for (const Slot& slot : step.results) {
    table[slot.place] = std::move(results[slot.source.output]);
  }
  for (const int place : step.expiring) {
    table[place] = Tensor();
  }
}

}  // namespace glueball::symbol
