#pragma once

#include <cstdint>

#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/gemm/schedule.h"

namespace glueball::kernels::gemm {

/// The dot products of one vector with many dense lines. Each element of a line is used once, so
/// the lines are transposed in registers, where packing them would take most of the time.
struct Dots {
  const float* vector = nullptr;
  std::int64_t vector_stride = 0;
  const float* first_line = nullptr;
  Axis lines;
  /// Each piece is one chain of multiply-adds, and the pieces are added in order.
  Cut depth;
  float* out = nullptr;
};

/// Computes them on the calling thread.
void compute_dots(const Dots& dots);

}  // namespace glueball::kernels::gemm
