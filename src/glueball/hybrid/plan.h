#pragma once

#include <span>
#include <string>
#include <vector>

#include "glueball/engine/value.h"
#include "glueball/hybrid/placement.h"

namespace glueball::hybrid {

/// What one of a graph's buffers is in one run.
struct Binding {
  Ref<engine::Storage> storage;
  /// The offset in the storage from which the graph's offsets count.
  std::int64_t origin = 0;
  /// The size of a result.
  std::int64_t bytes = 0;
};

/// How to run every graph that has one key. It is immutable.
class Plan {
 public:
  explicit Plan(engine::Words key);

  /// The graph, as recorded.
  engine::Words key() const { return key_; }

  /// Computes the held results, and gives their storages memory. If it throws `std::bad_alloc`,
  /// every input is intact. `blocks` tells profilers which block made each of the first buffers.
  void run(std::span<const Binding> bindings, std::span<const std::string> blocks) const;

  /// The steps and the memory, for people.
  std::string describe() const;

 private:
  friend class Execution;

  const std::vector<std::int64_t> key_;
  const Dataflow graph_;
  const std::vector<Step> steps_;
  const Placement placement_;
};

}  // namespace glueball::hybrid
