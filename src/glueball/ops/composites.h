#pragma once

#include <optional>

#include "glueball/ops/reduction.h"

// Functions of the array API standard that are a line or two of other operators.

namespace glueball {

/// Zeros: memory that was left as it is would break the promise of the same bits.
Tensor empty(const Shape& shape, DType dtype = DType::float32);
/// Zeros in the shape of `x`, and by default in its dtype.
Tensor empty_like(const Tensor& x, std::optional<DType> dtype = {});

/// Options of `eye`.
struct EyeOptions {
  /// By default, as many as the rows.
  std::optional<Size> columns;
  /// The diagonal, where 0 is the main one and 1 is above that.
  Size k = 0;
  DType dtype = DType::float32;
};

/// A matrix with ones on a diagonal and zeros elsewhere.
Tensor eye(Size rows, const EyeOptions& options = {});

/// Options of `linspace`.
struct LinspaceOptions {
  /// The values are computed in float64. An integer dtype rounds them down.
  DType dtype = DType::float32;
  /// Whether the last value is `stop`, or one step short of it.
  bool endpoint = true;
};

/// `count` evenly spaced values from `start` to `stop`.
Tensor linspace(double start, double stop, Size count, LinspaceOptions options = {});

/// `+x`, which is `x`.
Tensor positive(const Tensor& x);
/// The real part, which is `x`: no dtype is complex.
Tensor real(const Tensor& x);
/// The complex conjugate, which is `x`.
Tensor conj(const Tensor& x);

/// How many elements are not zero, as int64.
Tensor count_nonzero(const Tensor& x, const Axes& axes = all_axes, ReduceOptions options = {});

}  // namespace glueball
