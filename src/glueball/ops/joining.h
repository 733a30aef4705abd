#pragma once

#include "glueball/engine/tensor.h"

// Operators that take or give a list of tensors. Those that give one copy nothing.

namespace glueball {

/// `tensors` end to end along `axis`, in their common dtype. Channels-last memory stays so.
Tensor concat(const Tensors& tensors, int axis = 0);

/// `tensors`, which have one shape, side by side along a new axis, which is `axis` of the result.
Tensor stack(const Tensors& tensors, int axis = 0);

/// The slices of `x` along `axis`, without that axis.
Tensors unstack(const Tensor& x, int axis = 0);

/// `x` cut along `axis` into `sections` pieces of equal size.
Tensors split(const Tensor& x, std::int64_t sections, int axis = 0);

/// `x` cut along `axis` before each of `points`, which are read as the bounds of slices are and
/// must not decrease.
Tensors split_at(const Tensor& x, const Shape& points, int axis = 0);

/// Each of `tensors` broadcast to their common shape.
Tensors broadcast_arrays(const Tensors& tensors);

/// Whether the first two axes of a grid are exchanged, as for x and y in a plot, or in order.
enum class GridIndexing : std::uint8_t { xy, ij };

/// For each of `vectors`, its coordinate at every point of the grid that they span.
Tensors meshgrid(const Tensors& vectors, GridIndexing indexing = GridIndexing::xy);

}  // namespace glueball
