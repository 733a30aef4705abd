#pragma once

#include "glueball/base/size.h"

namespace glueball {

/// Follows what the host does with symbolic sizes. A trace installs one. It is apart from the
/// tracer because a size stays symbolic where operators go untraced, as in an initialiser.
class SizeObserver {
 public:
  /// The term that stands for the result, or 0 if that is the same in every call.
  virtual std::int64_t on_combine(SizeOp op, Size a, Size b) = 0;
  /// The host has learned that `a` and `b` stand in `relation`, and may depend on it from now on.
  virtual void on_assume(SizeRelation relation, Size a, Size b) = 0;

 protected:
  ~SizeObserver() = default;
};

inline constinit thread_local SizeObserver* size_observer = nullptr;

}  // namespace glueball
