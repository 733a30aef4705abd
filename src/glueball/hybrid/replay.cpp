#include "glueball/hybrid/replay.h"

#include "glueball/hybrid/graph.h"
#include "glueball/kernels/target.h"

namespace glueball::hybrid {
namespace {

using engine::Storage;
using engine::Value;

/// Ends a recording. It is no `std::exception`, so that nothing on the way takes it for an error.
struct Refusal {};

constinit thread_local bool capturing = false;

}  // namespace

/// Owes the elements of the stand-ins and of all results, and so learns of any attempt to read one.
class Replay::Capture final : public engine::Recorder {
 public:
  Tensor stand_in(const engine::Layout& layout) {
    Ref value(new Value(layout));
    value->storage = Ref(new Storage);
    value->storage->pending = this;
    value->storage->slot = ~static_cast<int>(sources.size());
    sources.emplace_back(new Storage);
    return Tensor(std::move(value));
  }

  bool is_result(const Storage& storage) const {
    return storage.pending == this && storage.slot >= 0;
  }

  // A recording takes any pending input for one of its results, so it is not shown the stand-ins.
  void defer(const engine::Task& task) override {
    if (recording.nodes() == Graph::max_nodes) {
      throw Refusal();
    }
    SmallVector<Ref<Value>, 4> views;
    SmallVector<Value*, 4> inputs(task.inputs.begin(), task.inputs.end());
    for (Value*& input : inputs) {
      if (input->storage->pending != this) {
        input->storage->await({.reason = "a replay used a constant", .op = task.op.name});
      } else if (!is_result(*input->storage)) {
        Value& view = *views.emplace_back(new Value(input->layout));
        view.storage = sources[~input->storage->slot];
        view.offset = input->offset;
        input = &view;
      }
    }
    recording.append({task.op, task.attributes, inputs, task.outputs}, this);
  }

  void fulfil(const Storage& /*storage*/, const engine::Cut& /*cut*/) override { throw Refusal(); }

  Recording recording;
  /// What the recording has in the place of each stand-in's storage.
  std::vector<Ref<Storage>> sources;
};

std::unique_ptr<Replay> Replay::record(std::span<const engine::Layout> layouts, Function function) {
  Capture capture;
  Tensors stand_ins;
  for (const engine::Layout& layout : layouts) {
    stand_ins.push_back(capture.stand_in(layout));
  }
  Tensors outputs;
  try {
    const engine::Override deferring(engine::thread_state.recorder, &capture);
    const engine::Override refusable(capturing, true);
    outputs = function(stand_ins);
  } catch (const Refusal&) {
    return nullptr;
  }
  const auto is_result = [&](const Tensor& output) {
    return output.defined() && capture.is_result(*output.value()->storage);
  };
  if (outputs.empty() || !std::ranges::all_of(outputs, is_result)) {
    return nullptr;
  }
  return std::unique_ptr<Replay>(new Replay(capture.recording, capture.sources, outputs));
}

void Replay::refuse() {
  if (capturing) {
    throw Refusal();
  }
}

Replay::Replay(Recording& recording, std::span<const Ref<Storage>> sources, const Tensors& outputs)
    : plan_(recording.key()),
      target_generation_(kernels::target_generation()),
      recorded_(recording.bindings().begin(), recording.bindings().end()),
      bindings_(recorded_) {
  recording.hand_over(nullptr);
  std::unordered_map<const Storage*, std::size_t> indices;
  for (const Ref<Storage>& source : sources) {
    indices.emplace(source.get(), indices.size());
  }
  for (std::size_t buffer = 0; buffer < bindings_.size(); ++buffer) {
    if (const auto found = indices.find(bindings_[buffer].storage.get()); found != indices.end()) {
      sources_.push_back({found->second, buffer, bindings_[buffer].origin});
    }
  }
  for (const Tensor& output : outputs) {
    const Value& value = *output.value();
    outputs_.push_back({value.storage->slot, value.offset, value.layout});
  }
}

bool Replay::is_current() const { return target_generation_ == kernels::target_generation(); }

Tensors Replay::run(std::span<const Tensor> sources) try {
  for (const Source& source : sources_) {
    const Value& value = *sources[source.index].value();
    bindings_[source.buffer] = {value.storage, value.offset + source.origin};
  }
  for (const Use& output : outputs_) {
    bindings_[output.buffer].storage = Ref(new Storage);
  }
  Tensors results;
  results.reserve(outputs_.size());
  for (const Use& output : outputs_) {
    Ref value(new Value(output.layout));
    value->storage = bindings_[output.buffer].storage;
    value->offset = output.offset;
    results.emplace_back(std::move(value));
  }
  plan_.run(bindings_, {});
  Graph::current().count_run();
  unbind();
  return results;
} catch (...) {
  unbind();
  throw;
}

// A reference that stayed here would keep the next write to that tensor from being in place.
void Replay::unbind() {
  for (const Source& source : sources_) {
    bindings_[source.buffer].storage = {};
  }
  for (const Use& output : outputs_) {
    bindings_[output.buffer].storage = {};
  }
}

}  // namespace glueball::hybrid
