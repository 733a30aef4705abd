#pragma once

#include <vector>

#include "glueball/hybrid/steps.h"

namespace glueball::hybrid {

/// Memory for one result, or for a succession of them that each overwrite the one before.
struct Home {
  std::int64_t bytes = 0;
  /// The held buffer that keeps this memory after the run, or -1 if it lies in the arena.
  int owner = -1;
  std::int64_t arena_offset = 0;
  /// Inputs whose memory may serve, if it turns out that the graph alone holds them.
  SmallVector<int, 4> donors;
  int first_step = 0;
  int last_step = 0;
};

/// Where each result that reaches memory lies.
struct Placement {
  std::vector<Home> homes;
  /// For each buffer; -1 for an input, and for a value that stays in registers.
  std::vector<int> home_of;
  std::int64_t arena_bytes = 0;
};

/// Finds the results of `steps` their memory.
Placement place(const Dataflow& graph, const std::vector<Step>& steps);

}  // namespace glueball::hybrid
