#pragma once

#include <cstdint>

#include "glueball/kernels/winograd/tiles.h"

namespace glueball::kernels::winograd {

/// One target's code for going to the transformed domain and back.
struct Transforms {
  /// Transforms each tile's 6x6 inputs. Here and below, pixels outside the images are zero.
  void (*transform_inputs)(const Images<const float>&, const Selection&, const Matrices&) = nullptr;
  /// Transforms the gradient of each tile's 4x4 outputs.
  void (*transform_gradients)(const Images<const float>&, const Selection&,
                              const Matrices&) = nullptr;
  /// Transforms one block of filters.
  void (*transform_filters)(const Filters<const float>&, const Matrices&) = nullptr;
  /// Turns one block of sums into each tile's 4x4 outputs.
  void (*restore_outputs)(const Matrices&, const Selection&, const Images<float>&) = nullptr;
  /// Turns one block of sums into the gradients of filters.
  void (*restore_filters)(const Matrices&, const Filters<float>&) = nullptr;
};

/// The current target's transforms.
const Transforms& transforms();

}  // namespace glueball::kernels::winograd
