#pragma once

#include <atomic>

#include "glueball/base/function_ref.h"
#include "glueball/base/memory.h"
#include "glueball/base/small_vector.h"

namespace glueball::kernels {

/// Copies of one storage's contents, rearranged as a kernel wants them. Threads may share it.
class PackCache {
 public:
  /// All that a pack depends on besides the contents and the SIMD target: the view's address,
  /// extents and strides, and which arrangement it is.
  using Key = SmallVector<std::int64_t, 16>;

  PackCache() = default;
  PackCache(const PackCache&) = delete;
  PackCache& operator=(const PackCache&) = delete;
  ~PackCache() { clear(); }

  /// The pack for `key`, made by `pack` if it is new. Null if the cache is full: the caller then
  /// packs for itself. The pointer is good until `clear`.
  const Buffer* find_or_pack(Key key, FunctionRef<Buffer()> pack);

  /// Drops every pack. Only the storage's sole owner calls it, before a write.
  void clear() {
    if (newest_.load(std::memory_order_acquire) != nullptr) {
      drop_entries();
    }
  }

 private:
  struct Entry;

  void drop_entries();

  std::atomic<Entry*> newest_ = nullptr;
};

}  // namespace glueball::kernels
