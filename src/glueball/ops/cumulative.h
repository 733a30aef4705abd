#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

// Running sums and products along an axis, and the differences that undo a running sum.

namespace glueball {

/// Options of `cumulative_sum` and `cumulative_prod`.
struct CumulativeOptions {
  /// The dtype that `x` is cast to and that the result has. By default, the one that `sum` gives.
  std::optional<DType> dtype;
  /// Starts with the result for no elements, which makes the axis longer by one.
  bool include_initial = false;
};

/// The sum of the elements up to each place on `axis`, which only a rank of 0 or 1 may leave out.
/// Floats are added in order in float64, and rounded once.
Tensor cumulative_sum(const Tensor& x, std::optional<int> axis = {},
                      CumulativeOptions options = {});

/// The product on the same terms. Its gradient does not divide, so it is right at zeros.
Tensor cumulative_prod(const Tensor& x, std::optional<int> axis = {},
                       CumulativeOptions options = {});

/// Options of `diff`.
struct DiffOptions {
  int axis = -1;
  /// How many times to take the difference.
  int n = 1;
  /// If defined, these are first joined to the ends of the axis. Rank 0 stands for one slice.
  Tensor prepend;
  Tensor append;
};

/// `x[i + 1] - x[i]` along an axis; for bools, whether they differ.
Tensor diff(const Tensor& x, const DiffOptions& options = {});

}  // namespace glueball
