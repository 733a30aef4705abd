#pragma once

#include <array>

#include "glueball/base/dtype.h"

namespace glueball::symbol {

/// What has become of the float dtypes that a graph states, now that its model has been cast.
class DTypeMap {
 public:
  /// The dtype to use where the graph says `stated`.
  DType operator()(DType stated) const { return targets_[static_cast<int>(stated)]; }
  /// Makes `stated` stand for `actual`.
  void replace(DType stated, DType actual) { targets_[static_cast<int>(stated)] = actual; }
  /// Whether every dtype still stands for itself.
  bool is_identity() const { return targets_ == all_dtypes; }

 private:
  std::array<DType, all_dtypes.size()> targets_ = all_dtypes;
};

}  // namespace glueball::symbol
