#include "glueball/hybrid/arena.h"

#include <new>

#include "glueball/base/dims.h"
#include "glueball/base/memory.h"

namespace glueball::hybrid {

void ArenaLayout::add_gap(std::int64_t offset, std::int64_t bytes) {
  if (bytes > 0) {
    gaps_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }
}

void ArenaLayout::remove_gap(Gaps::iterator gap) {
  by_size_.erase({gap->second, gap->first});
  gaps_.erase(gap);
}

std::int64_t ArenaLayout::allocate(std::int64_t bytes) {
  bytes = round_up(bytes, block_alignment);
  if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
    const auto [gap_bytes, offset] = *fit;
    remove_gap(gaps_.find(offset));
    add_gap(offset + bytes, gap_bytes - bytes);
    return offset;
  }
  // The arena grows, by less if it ends in a gap.
  std::int64_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    remove_gap(std::prev(gaps_.end()));
  }
  if (__builtin_add_overflow(offset, bytes, &size_)) {
    throw std::bad_alloc();
  }
  return offset;
}

void ArenaLayout::free(std::int64_t offset, std::int64_t bytes) {
  if (bytes == 0) {
    return;
  }
  std::int64_t end = offset + round_up(bytes, block_alignment);
  if (const auto after = gaps_.find(end); after != gaps_.end()) {
    end += after->second;
    remove_gap(after);
  }
  if (auto before = gaps_.lower_bound(offset); before != gaps_.begin()) {
    --before;
    if (before->first + before->second == offset) {
      offset = before->first;
      remove_gap(before);
    }
  }
  add_gap(offset, end - offset);
}

}  // namespace glueball::hybrid
