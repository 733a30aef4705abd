#pragma once

#include <optional>
#include <vector>

#include "glueball/hybrid/fusion.h"
#include "glueball/kernels/elementwise/program.h"

namespace glueball::hybrid {

/// A group, compiled: a kernel, an element-wise program, or a kernel with that as its epilogue.
struct Step {
  const Node* kernel = nullptr;
  std::optional<kernels::Program> program;
  /// The nodes in the program.
  SmallVector<const Node*, 4> fused;
  /// The program's inputs, and its outputs. Its other values never reach memory.
  SmallVector<const Use*, 4> reads;
  SmallVector<const Use*, 2> writes;
  /// Which of `reads` is the kernel's result, if one is.
  int head = -1;
  /// Whether anything but the program needs the kernel's result.
  bool head_is_kept = false;
};

/// Compiles `groups`, keeping their order.
std::vector<Step> compile(const Dataflow& graph, const std::vector<Group>& groups);

}  // namespace glueball::hybrid
