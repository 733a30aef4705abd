#pragma once

#include <atomic>
#include <string_view>

#include "glueball/base/function_ref.h"
#include "glueball/base/memory.h"
#include "glueball/engine/layout.h"
#include "glueball/engine/tensor.h"
#include "glueball/kernels/pack_cache.h"

namespace glueball::engine {

class Recorder;

/// Why deferred arithmetic has to run.
struct Cut {
  std::string_view reason;
  /// The operator that needs the values, if one does.
  std::string_view op;
  SourceLine where;
};

/// The memory behind a tensor and its views. While it is pending it has none, only a place in a
/// recorder's graph; so a view of a pending tensor is no work for the graph at all.
struct Storage : Pooled {
  // User-provided, so that `new` does not zero the object first.
  Storage() {}  // NOLINT(modernize-use-equals-default)

  RefCount references;
  Buffer memory;
  /// The recorder that owes the contents. Clearing it publishes `memory`.
  std::atomic<Recorder*> pending = nullptr;
  /// That recorder's number for this storage.
  std::int32_t slot = 0;
  /// Set for a parameter, which is read often enough for packed copies to pay.
  std::atomic<bool> keeps_packs = false;
  kernels::PackCache packs;

  /// Returns when the contents are there, running the graph that owes them if need be.
  void await(const Cut& cut) const {
    if (pending.load(std::memory_order_acquire) != nullptr) {
      run_pending(cut);
    }
  }

  /// The cache that a kernel may use, or null.
  kernels::PackCache* pack_cache() {
    return keeps_packs.load(std::memory_order_relaxed) ? &packs : nullptr;
  }

 private:
  void run_pending(const Cut& cut) const;
};

inline void retain(const Storage* storage) noexcept { storage->references.increment(); }
inline void release(const Storage* storage) noexcept {
  if (storage->references.decrement()) {
    delete storage;
  }
}

/// A view of a storage. It does not change once a tensor holds it.
struct Value : Pooled {
  explicit Value(Layout view) : layout(std::move(view)) {}
  /// A dense value, whose layout is built in place.
  Value(DType dtype, const Dims& dims, Order order) : layout(Layout::dense(dtype, dims, order)) {}

  RefCount references;
  Layout layout;
  Ref<Storage> storage;
  /// Bytes from the start of the storage to the element whose indices are all zero.
  std::int64_t offset = 0;

  /// That element, once the storage is not pending.
  std::byte* data() const { return storage->memory.data() + offset; }
  /// Gives a new, dense value uninitialised memory of its own.
  void allocate();
};

/// The layout of `tensor`. An undefined tensor raises.
const Layout& layout_of(const Tensor& tensor);

/// A new tensor with the dense `layout`, whose memory `fill` writes.
Tensor make_tensor(Layout layout, FunctionRef<void(std::byte*)> fill);

/// The first element of `tensor`, for the host to read at the strides of its layout. It stays
/// valid and unchanged while the caller keeps a handle of its own on the tensor.
const std::byte* read(const Tensor& tensor, SourceLine caller = {});

}  // namespace glueball::engine
