#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

// The elements of one tensor, reordered, repeated or in part.

namespace glueball {

/// `x` reversed along `axes`. This copies nothing.
Tensor flip(const Tensor& x, const Dims& axes);
/// `x` reversed along every axis.
Tensor flip(const Tensor& x);

/// `x` with each of the axes `source` at its place in `destination`, and the others in their order.
Tensor moveaxis(const Tensor& x, const Dims& source, const Dims& destination);

/// `x` shifted along each of `axes`, with what leaves one end entering the other. There is a shift
/// for each axis, or one for all.
Tensor roll(const Tensor& x, const Shape& shifts, const Dims& axes);
/// `x` with its elements shifted in row-major order.
Tensor roll(const Tensor& x, Size shift);

/// `counts` copies of the whole of `x` along each axis. The shorter of the two shapes is extended
/// with leading ones.
Tensor tile(const Tensor& x, const Shape& counts);

/// Each slice along `axis` `count` times in a row. Without an axis, `x` is flattened first.
Tensor repeat(const Tensor& x, Size count, std::optional<int> axis = {});
/// The same with an integer count for each slice, or one for all. It reads the counts at the call.
Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis = {});

/// Each matrix of `x` with zeros above diagonal `k`, where 0 is the main one and 1 is above that.
Tensor tril(const Tensor& x, Size k = 0);
/// Each matrix of `x` with zeros below diagonal `k`.
Tensor triu(const Tensor& x, Size k = 0);

}  // namespace glueball
