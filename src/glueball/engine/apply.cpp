#include "glueball/engine/assumption.h"
#include "glueball/engine/op.h"
#include "glueball/engine/pretence.h"
#include "glueball/engine/tape.h"
#include "glueball/engine/thread_state.h"

namespace glueball::engine {

Results apply(const Op& op, Words attributes, std::span<const Tensor* const> inputs,
              FirstInput first) {
  if (rehearsing) [[unlikely]] {
    return rehearse(op, attributes, inputs);
  }
  if (assumptions != nullptr) [[unlikely]] {
    assumptions->operands = inputs;
  }
  const ThreadState& state = thread_state;
  Call call(op, inputs);
  try {
    op.infer(attributes, call);
  } catch (...) {
    // The host may catch this, as a loop over rows does, and has then learned about the sizes.
    for (std::size_t i = 0; state.tracer != nullptr && i < inputs.size(); ++i) {
      inputs[i]->shape().dims();
    }
    throw;
  }

  // The tape and a tracer get their turn only after the kernel, and may want the old value then.
  const bool watched = state.tracer != nullptr || (state.recording && op.saves != nullptr);
  if (first == FirstInput::replaced && !watched) {
    call.offer_first_input();
  }
  const std::span<Ref<Value>> values = call.submit(attributes);

  const Ref<TapeNode> node =
      state.recording ? record(op, attributes, inputs, values) : Ref<TapeNode>();
  Results results;
  for (Ref<Value>& value : values) {
    const int output = static_cast<int>(results.size());
    const bool on_tape = node && is_floating(value->layout.dtype);
    results.emplace_back(std::move(value), on_tape ? Edge{node, output} : Edge{});
  }
  if (state.tracer != nullptr) {
    state.tracer->on_apply(op, attributes, inputs, results);
  }
  return results;
}

}  // namespace glueball::engine
