#pragma once

#include <string>
#include <vector>

#include "glueball/params/store.h"
#include "glueball/train/transport.h"

namespace glueball::distributed {

/// Gives a deferred parameter, in the forward pass that completes it, the first value of the lowest
/// rank that completes it too. That cannot be a collective call: a rank whose batch is empty, or
/// takes another branch, never gets there.
class DeferredValues {
 public:
  /// Every rank must make these in the same order.
  explicit DeferredValues(Transport& transport);
  DeferredValues(const DeferredValues&) = delete;
  DeferredValues& operator=(const DeferredValues&) = delete;
  ~DeferredValues();

  /// From here on, serves just those of `slots` that have no value.
  void watch(const std::vector<NamedParameter>& slots);

 private:
  void stop_watching();

  Transport& transport_;
  /// Starts the keys of this object's offers.
  std::string prefix_;
};

/// The dtype and shape of `value` as text, and then its elements.
std::string serialize(const Tensor& value);

}  // namespace glueball::distributed
