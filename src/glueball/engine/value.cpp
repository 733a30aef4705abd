#include "glueball/engine/value.h"

#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"

namespace glueball::engine {

void Storage::run_pending(const Cut& cut) const {
  // A recorder may hand the storage on to another.
  while (Recorder* recorder = pending.load(std::memory_order_acquire)) {
    recorder->fulfil(*this, cut);
  }
}

void retain(const Value* value) noexcept { value->references.increment(); }

void release(const Value* value) noexcept {
  if (value->references.decrement()) {
    delete value;
  }
}

void Value::allocate() {
  storage = Ref(new Storage);
  storage->memory = Buffer(layout.bytes());
}

const Layout& layout_of(const Tensor& tensor) {
  if (!tensor.defined()) {
    fail("the tensor is undefined: it was default-constructed or moved from");
  }
  return tensor.value()->layout;
}

Tensor make_tensor(Layout layout, FunctionRef<void(std::byte*)> fill) {
  check_shape("asarray", layout.dims);
  Ref value(new Value(std::move(layout)));
  value->allocate();
  if (value->layout.count() > 0) {
    fill(value->data());
  }
  return Tensor(std::move(value));
}

const std::byte* read(const Tensor& tensor, SourceLine caller) {
  layout_of(tensor);
  if (Tracer* tracer = thread_state.tracer) {
    tracer->on_read(tensor, caller);
  }
  tensor.value()->storage->await({.reason = "the host read a value", .where = caller});
  return tensor.value()->data();
}

}  // namespace glueball::engine
