#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

// Every reduction of a sequence follows one order, which depends on its length alone:
//
//  1. The sequence is cut into blocks of `reduction_block` elements.
//  2. Element `i` of a block goes to lane `i % reduction_lanes`, and each lane, starting from the
//     identity, takes its elements one after the other.
//  3. The upper half of the lanes is folded onto the lower half until one lane is left.
//  4. If there are several blocks, their results are a sequence, which is reduced in the same way.
//
// An element of a sum of 10^8 so passes through at most 108 roundings.

/// Lanes of the order above: a whole number of vectors on every target.
inline constexpr std::int64_t reduction_lanes = 16;

/// Elements in a block of the order above.
inline constexpr std::int64_t reduction_block = 32 * reduction_lanes;

/// How two elements become one. For `max` and `min` a NaN gives NaN, and -0 is less than +0.
enum class Reduction : std::uint8_t { sum, product, max, min };

/// A dense array seen as `(outer, length, inner)`, whose middle axis is reduced.
struct ReductionExtents {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// Reduces float32 or float64 `x` to a dense `(outer, inner)` array. Length 0 gives the identity.
void reduce_floats(Reduction reduction, DType dtype, const void* x, const ReductionExtents& extents,
                   void* out);

/// The same for integers and bools. Sums and products are 64 bits wide, and wrap.
void reduce_integers(Reduction reduction, DType dtype, const void* x,
                     const ReductionExtents& extents, void* out);

/// The sums of float32 or float64 `x`, each divided by `divisor`.
void reduce_mean(DType dtype, const void* x, const ReductionExtents& extents, double divisor,
                 void* out);

/// The first position along the middle axis of the `max` or `min`, which is the first NaN if there
/// is one. The length is not 0, and `dtype` is not a 16-bit float.
void locate_extremes(Reduction reduction, DType dtype, const void* x,
                     const ReductionExtents& extents, std::int64_t* out);

}  // namespace glueball::kernels
