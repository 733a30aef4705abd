#pragma once

#include <optional>
#include <vector>

#include "glueball/hybrid/fusion.h"
#include "glueball/kernels/elementwise/program.h"
#include "glueball/kernels/gemm/convolution.h"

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
  /// The kernel's sizes, if it is a convolution that could be a stage of a pipeline.
  std::optional<kernels::gemm::Convolution> stage;
  /// Whether it and the next step are in one pipeline, and so may run at the same time.
  bool feeds_next = false;
};

/// Compiles `groups`, keeping their order.
std::vector<Step> compile(const Dataflow& graph, const std::vector<Group>& groups);

}  // namespace glueball::hybrid
