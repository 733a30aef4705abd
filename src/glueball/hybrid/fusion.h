#pragma once

#include <vector>

#include "glueball/hybrid/dataflow.h"

namespace glueball::hybrid {

/// The most element-wise nodes in a group. Longer chains would gain nothing, and shorten the tiles.
inline constexpr int max_group_size = 64;

/// Nodes that run as one pass over memory.
struct Group {
  /// The node with a kernel of its own, or -1. The others are then its epilogue.
  int anchor = -1;
  /// Element-wise nodes, in order of creation. Where one reads another, or the anchor's first
  /// output, it reads the element at its own position in memory.
  SmallVector<int, 6> members;
};

/// Puts each node in a group, and the groups in an order in which they can run, in linear time.
std::vector<Group> fuse(const Dataflow& graph);

}  // namespace glueball::hybrid
