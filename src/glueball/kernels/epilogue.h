#pragma once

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

/// Work that follows a kernel while its output is still in cache. It may be empty.
///
/// The kernel calls it on patches that cover the output exactly once, each from the thread that
/// finished the patch, and never touches a patch afterwards. A call costs about as much as a
/// thousand elements do, and patches of whole rows (`columns == pitch`) are the cheapest.
using Epilogue = FunctionRef<void(const Patch&)>;

}  // namespace glueball::kernels
