#pragma once

#include <concepts>
#include <cstdint>

#include "glueball/base/function_ref.h"

namespace glueball::kernels {

/// Part of a dense output: `rows` runs of `columns` elements, the first at element `first` and each
/// `pitch` elements after the one before.
struct Patch {
  std::int64_t first = 0;
  std::int64_t columns = 0;
  std::int64_t rows = 1;
  std::int64_t pitch = 0;
};

struct Chain;

/// Work that follows a kernel while its output is still in cache. It may be empty.
///
/// The kernel calls it on patches that cover the output exactly once, each from the thread that
/// finished the patch, and never touches a patch afterwards. A call costs about as much as a
/// thousand elements do, and patches of whole rows (`columns == pitch`) are the cheapest.
class Epilogue {
 public:
  Epilogue() = default;

  /// Borrows `work`, and `chain` if there is one.
  template <std::invocable<const Patch&> Work>
  Epilogue(const Work& work, const Chain* chain = nullptr) : work_(work), chain_(chain) {}

  void operator()(const Patch& patch) const { work_(patch); }
  explicit operator bool() const { return static_cast<bool>(work_); }

  /// The same work, if it is so simple that a kernel can do it in registers, or else null. A kernel
  /// that does so makes no call, and leaves all storing to the chain.
  const Chain* chain() const { return chain_; }

 private:
  FunctionRef<void(const Patch&)> work_;
  const Chain* chain_ = nullptr;
};

}  // namespace glueball::kernels
