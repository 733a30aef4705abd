#pragma once

#include <string_view>

#include "glueball/engine/tensor.h"

// A graph repeats the checks of its primitives, but not those that a composite or a layer makes on
// plain dims. Where no primitive would fail in its stead, a composite checks through these or by
// comparing `Size`s, and a trace keeps the condition.

namespace glueball {

/// The numbers in `shape`, without a trace's knowing.
Dims untraced_dims(const Shape& shape);

/// `check_shape`, which leaves the sizes dynamic.
void check_dynamic_shape(std::string_view who, const Shape& shape);

/// Whether `from` is 1 or `to`. A trace keeps only that one of the two holds.
bool stretches_to(Size from, Size to);

/// Whether broadcasting `x` against `target` gives the shape of `target`.
bool stretches_to(const Tensor& x, const Tensor& target);

/// The size that `a` and `b` broadcast to, if they do.
Size broadcast_size(Size a, Size b);

}  // namespace glueball
