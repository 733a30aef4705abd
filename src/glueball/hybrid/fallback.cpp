#include "glueball/hybrid/fallback.h"

#include "glueball/hybrid/graph.h"

namespace glueball::hybrid {

void note_replacement(const Tensor& fresh, const Tensor& old) {
  if (!fresh.defined() || !old.defined() || fresh.value()->storage->pending == nullptr) {
    return;
  }
  const engine::Value& value = *fresh.value();
  const engine::Layout& before = old.value()->layout;
  if (value.layout.dtype == before.dtype && value.layout.dims == before.dims) {
    Graph::current().add_fallback(value, *old.value());
  }
}

bool is_abandoned(const Tensor& result) {
  const engine::Storage& storage = *result.value()->storage;
  return storage.pending != nullptr && storage.slot == abandoned_slot;
}

}  // namespace glueball::hybrid
