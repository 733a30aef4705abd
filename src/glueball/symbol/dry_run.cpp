#include "glueball/symbol/dry_run.h"

#include <cstring>

#include "glueball/base/error.h"
#include "glueball/engine/execute.h"
#include "glueball/engine/pretence.h"
#include "glueball/ops/private_draws.h"
#include "glueball/ops/registry.h"
#include "glueball/params/observer.h"

namespace glueball::symbol {
namespace {

/// Results up to this size are computed if they can be, because graphs do arithmetic on shapes.
constexpr std::int64_t small_count = 1024;

/// An operator that checks more than this many bytes of a phantom leaves its outputs unknown.
constexpr std::int64_t most_checked_bytes = std::int64_t{1} << 28;

/// A flag and not a type of error, because a user's Python code may pass the error on as another.
thread_local bool values_were_needed = false;

/// Owes the contents of all phantoms. It has no state, so none can outlive it.
class Skipper final : public engine::Recorder {
 public:
  void withhold(engine::Value& value) {
    value.storage = Ref(new engine::Storage);
    value.storage->slot = std::min(value.layout.bytes(), most_checked_bytes + 1);
    value.storage->pending = this;
  }

  void defer(const engine::Task& task) override {
    const auto is_known = [](const engine::Value* value) { return !value->storage->pending; };
    const auto is_small = [](const auto& value) { return value->layout.count() <= small_count; };
    const bool computes = std::all_of(task.inputs.begin(), task.inputs.end(), is_known) &&
                          std::all_of(task.outputs.begin(), task.outputs.end(), is_small);
    for (const Ref<engine::Value>& output : task.outputs) {
      computes ? output->allocate() : withhold(*output);
    }
    if (computes) {
      engine::execute(task);
    }
  }

  // An operator that only checks its indices is content with zeros.
  void fulfil(const engine::Storage& storage, const engine::Cut& cut) override {
    const engine::Op* op = find_op(cut.op);
    if (op == nullptr || op->kind == engine::OpKind::host || op->traits.sizes_from_values ||
        storage.slot > most_checked_bytes) {
      values_were_needed = true;
      throw Error("infer_shape: a tensor has no values here");
    }
    auto& filled = const_cast<engine::Storage&>(storage);
    filled.memory = Buffer(std::max(storage.slot, 1));
    std::memset(filled.memory.data(), 0, filled.memory.size());
    filled.pending = nullptr;
  }
};

Skipper skipper;

}  // namespace

Tensor phantom(DType dtype, const Dims& dims) {
  check_shape("infer_shape", dims);
  Ref value(new engine::Value(dtype, dims, engine::Order::row_major));
  skipper.withhold(*value);
  return Tensor(std::move(value));
}

bool has_values(const Tensor& tensor) { return tensor.value()->storage->pending != &skipper; }

bool dry_run(FunctionRef<void()> function) {
  const random::PrivateDraws draws;
  const engine::Override state(engine::thread_state, {.recorder = &skipper});
  const engine::Override unobserved(parameter_observer, nullptr);
  const engine::Override afresh(values_were_needed, false);
  const engine::Override dry(engine::dry_running, true);
  try {
    function();
    return true;
  } catch (const std::exception&) {
    if (!values_were_needed) {
      throw;
    }
    return false;
  }
}

}  // namespace glueball::symbol
