#pragma once

#include <array>
#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// How many states a path can move on by in one frame: 0, 1 or 2.
inline constexpr int lattice_moves = 3;

/// Dense float32 or float64 arrays of (batch, frames, states), through which paths run from frame
/// to frame. No output may overlap an input.
struct Lattice {
  DType dtype;
  std::int64_t batch;
  std::int64_t frames;
  std::int64_t states;
};

/// `out[t, s] = x[t, s] + log(sum over k of exp(out[t - 1, s - k]))`, from `out[0] = x[0]`. A move
/// of 2 counts only where `skips`, which is (batch, states), is true for `s`.
void sum_paths(const Lattice& lattice, const void* x, const bool* skips, void* out);

/// `out[t, s] = x[t, s] + sum over k of weights[k][t, s] * out[t - 1, s - k]`. With `reverse`, the
/// transpose of that linear map of `x`, which runs from the last frame to the first.
void propagate(const Lattice& lattice, const void* x,
               const std::array<const void*, lattice_moves>& weights, bool reverse, void* out);

}  // namespace glueball::kernels
