#include "glueball/kernels/pack_cache.h"

#include <memory>

#include "glueball/kernels/pack_memory.h"
#include "glueball/kernels/target_generation.h"

namespace glueball::kernels {
namespace {

constinit std::atomic<std::size_t> bytes_in_caches = 0;

}  // namespace

struct PackCache::Entry {
  Key key;
  Buffer pack;
  Entry* older = nullptr;
};

const Buffer* PackCache::find_or_pack(Key key, FunctionRef<Buffer()> pack) {
  // A weight has a forward and a backward pack, or a few of each when it is sliced into gates,
  // and each may have an empty entry that notes its first use.
  constexpr int max_entries = 16;
  key.push_back(target_generation());
  std::unique_ptr<Entry> fresh;
  for (Entry* newest = newest_.load(std::memory_order_acquire);;) {
    int entries = 0;
    for (const Entry* entry = newest; entry != nullptr; entry = entry->older, ++entries) {
      if (entry->key == key) {
        return &entry->pack;
      }
    }
    if (entries >= max_entries) {
      return nullptr;
    }
    if (!fresh) {
      fresh = std::make_unique<Entry>(Entry{key, pack()});
    }
    fresh->older = newest;
    if (newest_.compare_exchange_strong(newest, fresh.get(), std::memory_order_acq_rel)) {
      bytes_in_caches += fresh->pack.size();
      return &fresh.release()->pack;
    }
  }
}

void PackCache::drop_entries() {
  for (Entry* entry = newest_.exchange(nullptr); entry != nullptr;) {
    bytes_in_caches -= entry->pack.size();
    delete std::exchange(entry, entry->older);
  }
}

}  // namespace glueball::kernels

std::int64_t glueball::packed_bytes() {
  return static_cast<std::int64_t>(kernels::bytes_in_caches);
}
