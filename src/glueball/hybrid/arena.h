#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

namespace glueball::hybrid {

/// Lays out blocks with overlapping lifetimes in one range of offsets, by best fit.
class ArenaLayout {
 public:
  /// The offset of a new, aligned block.
  std::int64_t allocate(std::int64_t bytes);
  /// Ends the life of a block.
  void free(std::int64_t offset, std::int64_t bytes);
  /// The size that holds every block so far.
  std::int64_t size() const { return size_; }

 private:
  using Gaps = std::map<std::int64_t, std::int64_t>;

  void add_gap(std::int64_t offset, std::int64_t bytes);
  void remove_gap(Gaps::iterator gap);

  Gaps gaps_;                                                // From offset to size.
  std::set<std::pair<std::int64_t, std::int64_t>> by_size_;  // Size and offset.
  std::int64_t size_ = 0;
};

}  // namespace glueball::hybrid
