#pragma once

#include <cstdint>

#include "glueball/kernels/winograd/lookahead.h"
#include "glueball/kernels/winograd/tiles.h"

namespace glueball::kernels::winograd {

/// One matrix product for each point, over a depth of one chain at most. The blocks of
/// `left` are `chain_length` wide, and those of `right` and `sums` one panel.
struct Products {
  Matrices left;
  Matrices right;
  Matrices sums;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  /// The last vector is read and written whole.
  std::int64_t columns = 0;
  /// Whether each finished chain is added to `sums`, instead of replacing them.
  bool accumulate = false;
  /// Memory to be fetched into cache meanwhile. It may reach past the end of its array.
  std::uintptr_t upcoming = 0;
  std::int64_t upcoming_bytes = 0;
  Lookahead& lookahead;
};

/// The most rows that `multiply_filters` takes, and the room that its matrices must have. Their
/// sums at the six points of a line fill 24 registers.
inline constexpr std::int64_t few_rows = 4;

/// The same for `multiply_thin`, whose sums are at three points.
inline constexpr std::int64_t thin_rows = 8;

/// One target's code for the products, and the sizes that it sets.
struct ProductKernels {
  std::int64_t lanes = 0;
  std::int64_t panel_width = 0;
  void (*multiply)(const Products&) = nullptr;
  /// The same with the transpose of each left matrix.
  void (*multiply_transposed)(const Products&) = nullptr;
  /// Multiplies all points by `Filters` at `right.data`, which it transforms in registers. It is
  /// null on a target with too few of them.
  void (*multiply_filters)(const Products&) = nullptr;
  /// `multiply` where `right` and `sums` are one vector wide. It is null on the same targets.
  void (*multiply_thin)(const Products&) = nullptr;
};

/// The current target's kernels.
const ProductKernels& product_kernels();

}  // namespace glueball::kernels::winograd
