#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>

#include "glueball/hybrid/plan.h"

namespace glueball::hybrid {

/// The plans that were used last. It is bounded, so memory stays flat however many shapes come.
class PlanCache {
 public:
  /// The plan for `key`, made if need be. It is valid until the next call.
  const Plan& get(engine::Words key);

  std::int64_t size() const { return std::ssize(plans_); }
  std::int64_t misses() const { return misses_; }

 private:
  struct Hash {
    std::size_t operator()(engine::Words key) const;
  };
  struct Equal {
    bool operator()(engine::Words a, engine::Words b) const;
  };

  std::list<Plan> plans_;  // The most recently used comes first.
  std::unordered_map<engine::Words, std::list<Plan>::iterator, Hash, Equal> by_key_;
  std::size_t words_ = 0;
  std::int64_t misses_ = 0;
};

}  // namespace glueball::hybrid
