#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "glueball/base/function_ref.h"

namespace glueball {
namespace hybrid {

/// While one lives, this thread's operators check their arguments and return at once, and their
/// arithmetic waits. It runs, fused and planned, when the outermost region ends or a value is read.
class [[nodiscard]] Region {
 public:
  /// Opens a region, unless `enabled` is false.
  explicit Region(bool enabled = true);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  /// If memory runs out here, the arithmetic keeps waiting and the first read of it raises.
  ~Region();

 private:
  bool outermost_ = false;
};

/// While one lives, this thread runs every operator at once, even in a region. It is for debugging,
/// and for checking that hybridizing changes nothing.
class [[nodiscard]] ForceEager {
 public:
  ForceEager();
  ForceEager(const ForceEager&) = delete;
  ForceEager& operator=(const ForceEager&) = delete;
  ~ForceEager();

 private:
  bool was_in_region_;
};

/// What regions have done. Compare two readings, as a thread may inherit an earlier one's counts.
struct Statistics {
  /// How often a graph ran.
  std::int64_t runs = 0;
  /// How many of those runs found no plan in the cache.
  std::int64_t plans_made = 0;
  /// How many plans the cache holds.
  std::int64_t plans_cached = 0;
};

/// The counts for this thread.
Statistics statistics();

}  // namespace hybrid

/// `function`, run in a hybrid region on every call. Its results have the same bits.
template <class F>
auto hybridize(F function) {
  return [function = std::move(function)]<class... Args>(Args&&... args) -> decltype(auto) {
    const hybrid::Region region;
    return function(std::forward<Args>(args)...);
  };
}

/// Calls `function` once in a hybrid region, and describes each plan that ran: its fused groups,
/// its memory, and what cut the graph and where. Keep the results alive beyond the call, or they
/// are dead code. `locate` lets another language give the place that its program has reached.
std::string explain(FunctionRef<void()> function, FunctionRef<std::string()> locate = {});

}  // namespace glueball
