#pragma once

#include "glueball/engine/tensor.h"

// The same elements under other axes. These share storage where they can, which no write can show.

namespace glueball {

/// The elements of `x`, in row-major order, under `shape`. One size may be -1, for "the rest".
Tensor reshape(const Tensor& x, const Shape& shape);

/// `x` with the axes from `first` to `last`, inclusive, merged into one.
Tensor flatten(const Tensor& x, int first = 0, int last = -1);

/// `x` with a new axis of size 1, which is `axis` of the result.
Tensor expand_dims(const Tensor& x, int axis);

/// `x` without `axes`, each of which must have size 1.
Tensor squeeze(const Tensor& x, const Dims& axes);

/// `x` with its axes reordered: axis `i` of the result is `axes[i]` of `x`.
Tensor permute_dims(const Tensor& x, const Dims& axes);

/// `x` with its axes reversed.
Tensor transpose(const Tensor& x);

/// `x` with two axes exchanged.
Tensor swapaxes(const Tensor& x, int a, int b);

/// `x` with its last two axes exchanged.
Tensor matrix_transpose(const Tensor& x);

/// `x` repeated along new and size-1 axes to have `shape`.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// The value of `x`, through which no gradient flows.
Tensor detach(const Tensor& x);

}  // namespace glueball
