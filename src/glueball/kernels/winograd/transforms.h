#pragma once

#include <cstdint>

#include "glueball/kernels/winograd/tiles.h"

namespace glueball::kernels::winograd {

/// Some channels of some tiles. In `Matrices` they are the columns and the rows.
struct Selection {
  Tiling tiling;
  Range tiles;
  Range channels;
};

/// 3x3 filters, as rows of `columns` channels for each tap. Nine rows `pitch` apart, which can be
/// read and written up to a whole number of vectors, are one filter, and `count` of them follow
/// each other. In `Matrices` each is a row.
template <class T>
struct Filters {
  T* data = nullptr;
  std::int64_t count = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  /// Whether `transform_filters` takes the taps in reverse order.
  bool flipped = false;
};

/// One target's code for going to the transformed domain and back.
struct Transforms {
  /// Transforms each tile's 6x6 inputs. Here and below, pixels outside the images are zero.
  void (*transform_inputs)(const Images<const float>&, const Selection&, const Matrices&) = nullptr;
  /// Transforms the gradient of each tile's 4x4 outputs.
  void (*transform_gradients)(const Images<const float>&, const Selection&,
                              const Matrices&) = nullptr;
  /// Transforms filters to the six points of one `line`, which become the first of the matrices.
  void (*transform_filters)(const Filters<const float>&, int line, const Matrices&) = nullptr;
  /// Turns one block of sums into each tile's 4x4 outputs.
  void (*restore_outputs)(const Matrices&, const Selection&, const Images<float>&) = nullptr;
  /// Turns one block of sums into the gradients of filters.
  void (*restore_filters)(const Matrices&, const Filters<float>&) = nullptr;
};

/// The current target's transforms.
const Transforms& transforms();

}  // namespace glueball::kernels::winograd
