#pragma once

#include <unordered_map>

#include "glueball/train/deferred_values.h"
#include "glueball/train/group.h"
#include "glueball/train/likeness.h"

namespace glueball::distributed {

/// Keeps the ranks' copies of a store the same, for a trainer in a group of several.
class Replicas {
 public:
  /// What the ranks have together.
  struct Totals {
    std::int64_t batch_size = 0;
    /// The slots for which any rank has a gradient.
    std::vector<NamedParameter> slots;
    /// The sum for each of them, which is float32 for a 16-bit weight.
    Tensors gradients;
  };

  /// Checks that the ranks are alike, and gives each parameter the lowest rank's value.
  Replicas(const Group& group, const ParameterStore& store, const Settings& settings);

  /// Checks that again, settles the values that have changed on any rank, and sums the gradients.
  Totals combine(std::int64_t batch_size, const Settings& settings);

  /// The same without the gradients, for a store that no optimizer updates. Errors name `call`.
  void keep_in_step(std::string_view call, std::int64_t batch_size);

  /// Notes that the values are now the same on all ranks, as after an update or a load.
  void mark_settled();

 private:
  struct Roll;

  Roll call_roll(std::string_view call, std::int64_t batch_size, const Settings& settings) const;
  void settle(const Roll& roll);

  /// A slot and its value, which is undefined if it had none, when the ranks last agreed. Tensors
  /// are immutable, so a value has changed just if the slot holds another.
  struct Settled {
    Parameter parameter;
    Tensor value;
  };

  Group group_;
  ParameterStore store_;
  DeferredValues deferred_;
  std::unordered_map<const void*, Settled> settled_;
};

}  // namespace glueball::distributed
