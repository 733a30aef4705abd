#pragma once

#include <cstddef>
#include <cstdint>

#include "glueball/base/dims.h"
#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// An axis of an array on which the position comes from a list of indices.
struct Lookup {
  /// Each lies in `[-size, size)`; a negative one counts from the end.
  const std::int64_t* indices = nullptr;
  /// The step through `indices` for each axis of the selection.
  Dims steps;
  /// The array's size and stride on this axis.
  std::int64_t size = 0;
  std::int64_t stride = 0;
};

/// A box of places in an array. Each lies at `offset`, plus its position in the box times
/// `strides`, plus what the lookups give for that position. All of these count elements.
struct Selection {
  Dims extents;
  Dims strides;
  std::int64_t offset = 0;
  SmallVector<Lookup, 1> lookups;
};

/// Copies the selected elements of `array` to `items`, which has the selection's extents.
void gather(const Selection& selection, DType dtype, const std::byte* array, std::byte* items,
            const Dims& item_strides);

/// Copies `items` to the selected places. Where a place repeats, the last in row-major order stays.
void scatter(const Selection& selection, DType dtype, std::byte* array, const std::byte* items,
             const Dims& item_strides);

/// Adds `items` to the selected places, in row-major order. Integers wrap, and bools are or-ed.
/// It takes no 16-bit floats.
void scatter_add(const Selection& selection, DType dtype, std::byte* array, const std::byte* items,
                 const Dims& item_strides);

}  // namespace glueball::kernels
