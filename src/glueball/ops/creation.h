#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

// New tensors, and copies in another dtype or arrangement.

namespace glueball {

/// `x` as `dtype`. Floats round to nearest even; they become integers by truncation, saturating,
/// with 0 for NaN. Integers wrap.
Tensor astype(const Tensor& x, DType dtype);

/// `x` in row-major memory of its own. No result depends on that, but speed can, and a small view
/// then stops keeping a large storage alive.
Tensor contiguous(const Tensor& x);

/// `value` broadcast to `shape`. By default a number gives bool, int64 or float32.
Tensor full(const Shape& shape, const Operand& value, std::optional<DType> dtype = {});
/// Zeros.
Tensor zeros(const Shape& shape, DType dtype = DType::float32);
/// Ones.
Tensor ones(const Shape& shape, DType dtype = DType::float32);

/// `value` broadcast to the shape of `x`, and by default in its dtype.
Tensor full_like(const Tensor& x, const Operand& value, std::optional<DType> dtype = {});
/// Zeros in the shape of `x`, and by default in its dtype.
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
/// Ones in the shape of `x`, and by default in its dtype.
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});

/// `start`, `start + step` and so on, short of `stop`. By default int64, or float32 if any of the
/// three is a float.
Tensor arange(const Operand& start, const Operand& stop, const Operand& step = 1,
              std::optional<DType> dtype = {});
/// `arange(0, stop)`.
Tensor arange(const Operand& stop);

}  // namespace glueball
