#pragma once

#include <cstdint>
#include <span>

#include "glueball/engine/value.h"

// An operator checks its indices at the call. A plan that is recorded without any elements can
// assume that they pass instead, and test that each time it runs.

namespace glueball::engine {

/// The integers from `first` to `last`, both included.
struct IntegerRange {
  std::int64_t first;
  std::int64_t last;
};

/// Takes over the checks on integers that have no values yet.
class Assumptions {
 public:
  /// Returns whether it will see to it that no kernel reads `integers` unless all are in `range`.
  virtual bool add(const Ref<Value>& integers, IntegerRange range) = 0;

  /// The inputs of the operator that is being checked.
  std::span<const Tensor* const> operands;

 protected:
  ~Assumptions() = default;
};

/// Set while this thread records such a plan.
inline constinit thread_local Assumptions* assumptions = nullptr;

/// For an operator's `infer`: whether it may take input `i` to be in `range` without reading it.
/// It must ask before it requires or converts that input.
inline bool assume_within(int i, IntegerRange range) {
  return assumptions != nullptr && assumptions->add(assumptions->operands[i]->value(), range);
}

}  // namespace glueball::engine
