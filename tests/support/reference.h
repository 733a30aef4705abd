#pragma once

#include <vector>

#include "glueball/base/dims.h"
#include "glueball/base/function_ref.h"

namespace glueball::testing {

/// A row-major array of doubles for plain-loop references. It owes nothing to the kernels.
struct Reference {
  Dims dims;
  std::vector<double> values;

  /// An array of `dims` whose element at each index is `element(index)`.
  static Reference generate(const Dims& dims, FunctionRef<double(const Dims&)> element);

  /// The element at `index`, broadcasting: extra leading axes and axes of size 1 are ignored.
  double& at(const Dims& index) { return values[position(index)]; }
  double at(const Dims& index) const { return values[position(index)]; }

 private:
  std::size_t position(const Dims& index) const;
};

using References = std::vector<Reference>;

/// Calls `visit` with each index of `dims`, in row-major order.
void for_each_index(const Dims& dims, FunctionRef<void(const Dims&)> visit);

}  // namespace glueball::testing
