#pragma once

#include <concepts>

#include "glueball/base/dims.h"

namespace glueball::nn {

/// A layer's setting along its spatial axes: `3` for all of them, or `{3, 5}` for each.
struct PerAxis {
  /// The layer's default.
  PerAxis() = default;
  PerAxis(std::integral auto value) : values{static_cast<std::int64_t>(value)} {}
  PerAxis(std::initializer_list<std::int64_t> each) : values(each) {}
  PerAxis(Dims each) : values(std::move(each)) {}

  Dims values;
};

}  // namespace glueball::nn
