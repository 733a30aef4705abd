#pragma once

#include <cstdint>

#include "glueball/kernels/winograd/tiles.h"

namespace glueball::kernels::winograd {

/// One matrix product for each of `count` points, over a depth of one chain at most. The blocks of
/// `left` are `chain_length` wide, and those of `right` and `sums` one panel.
struct Products {
  Matrices left;
  Matrices right;
  Matrices sums;
  std::int64_t count = points;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  /// The last vector is read and written whole.
  std::int64_t columns = 0;
  /// Whether each finished chain is added to `sums`, instead of replacing them.
  bool accumulate = false;
  /// Memory to be fetched into cache meanwhile. It may reach past the end of its array.
  std::uintptr_t upcoming = 0;
  std::int64_t upcoming_bytes = 0;
};

/// One target's code for the products, and the sizes that it sets.
struct ProductKernels {
  std::int64_t panel_width = 0;
  /// The rows that the micro-kernel takes at a time.
  std::int64_t rows = 0;
  void (*multiply)(const Products&) = nullptr;
  /// The same with the transpose of each left matrix.
  void (*multiply_transposed)(const Products&) = nullptr;
};

/// The current target's kernels.
const ProductKernels& product_kernels();

}  // namespace glueball::kernels::winograd
