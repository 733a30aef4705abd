#include "glueball/hybrid/replay.h"

#include <unordered_map>
#include <utility>

#include "glueball/engine/assumption.h"
#include "glueball/hybrid/graph.h"
#include "glueball/kernels/target_generation.h"
#include "glueball/kernels/visit_element.h"

namespace glueball::hybrid {
namespace {

using engine::Storage;
using engine::Value;

/// Ends a recording. It is no `std::exception`, so that nothing on the way takes it for an error.
struct Refusal {};

/// Ends a run. A replay writes only to new memory, so it may stop at any step.
struct OutOfRange {};

constinit thread_local bool capturing = false;

void copy_if_within(engine::Words range, const engine::KernelArguments& arguments) {
  const engine::Array& input = arguments.inputs[0];
  kernels::visit_integer(input.dtype(), [&]<class T>(T) {
    const std::span integers(input.data<const T>(), input.layout->count());
    const auto is_stray = [&](T integer) {
      return std::cmp_less(integer, range[0]) || std::cmp_greater(integer, range[1]);
    };
    if (std::ranges::any_of(integers, is_stray)) {
      throw OutOfRange();
    }
    std::ranges::copy(integers, arguments.outputs[0].data<T>());
  });
}

// Later steps read the copy, so they follow the check however the plan orders its steps.
constexpr engine::Op check_op = {
    .name = "check_range", .kind = engine::OpKind::kernel, .run = copy_if_within};

}  // namespace

/// Owes the elements of the stand-ins and of all results, and so learns of any attempt to read one.
class Replay::Capture final : public engine::Recorder, public engine::Assumptions {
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
      if (const auto found = checked.find(input); found != checked.end()) {
        input = found->second.copy.get();
      }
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

  bool add(const Ref<Value>& integers, engine::IntegerRange range) override {
    const engine::Layout& layout = integers->layout;
    auto dense = engine::Layout::dense(layout.dtype, layout.dims, layout.memory_order());
    if (integers->storage->pending != this || layout.count() == 0 || layout.weak ||
        !layout.same_places(dense)) {
      return false;
    }
    const Ref copy(new Value(std::move(dense)));
    const std::array bounds = {range.first, range.last};
    const std::array inputs = {integers.get()};
    defer({check_op, bounds, inputs, {&copy, 1}});
    checked[integers.get()] = {integers, copy};
    checks.emplace_back(copy);
    return true;
  }

  /// The original is held so that no other value gets its address.
  struct Checked {
    Ref<Value> original;
    Ref<Value> copy;
  };

  Recording recording;
  std::unordered_map<const Value*, Checked> checked;
  /// The result of each check.
  Tensors checks;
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
    const engine::Override assuming(engine::assumptions, &capture);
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
  const std::size_t count = outputs.size();
  outputs.insert(outputs.end(), capture.checks.begin(), capture.checks.end());
  capture.checked.clear();  // The plan would take what this holds for an output.
  return std::unique_ptr<Replay>(new Replay(capture.recording, capture.sources, outputs, count));
}

void Replay::refuse() {
  if (capturing) {
    throw Refusal();
  }
}

Replay::Replay(Recording& recording, std::span<const Ref<Storage>> sources, const Tensors& held,
               std::size_t output_count)
    : plan_(recording.key()),
      target_generation_(kernels::target_generation()),
      recorded_(recording.bindings().begin(), recording.bindings().end()),
      bindings_(recorded_),
      output_count_(output_count) {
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
  for (const Tensor& result : held) {
    const Value& value = *result.value();
    held_.push_back({value.storage->slot, value.offset, value.layout});
  }
}

bool Replay::is_current() const { return target_generation_ == kernels::target_generation(); }

std::optional<Tensors> Replay::run(std::span<const Tensor> sources) try {
  for (const Source& source : sources_) {
    const Value& value = *sources[source.index].value();
    bindings_[source.buffer] = {value.storage, value.offset + source.origin};
  }
  for (const Use& result : held_) {
    bindings_[result.buffer].storage = Ref(new Storage);
  }
  Tensors results;
  results.reserve(output_count_);
  for (const Use& output : std::span(held_).first(output_count_)) {
    Ref value(new Value(output.layout));
    value->storage = bindings_[output.buffer].storage;
    value->offset = output.offset;
    results.emplace_back(std::move(value));
  }
  plan_.run(bindings_, {});
  Graph::current().count_run();
  unbind();
  return results;
} catch (const OutOfRange&) {
  unbind();
  return std::nullopt;
} catch (...) {
  unbind();
  throw;
}

// A reference that stayed here would keep the next write to that tensor from being in place.
void Replay::unbind() {
  for (const Source& source : sources_) {
    bindings_[source.buffer].storage = {};
  }
  for (const Use& result : held_) {
    bindings_[result.buffer].storage = {};
  }
}

}  // namespace glueball::hybrid
