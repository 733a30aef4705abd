#pragma once

#include "glueball/base/fail.h"
#include "glueball/interop/onnx/row.h"
#include "glueball/interop/row_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

// What the rows of several families share.

namespace glueball::onnx {

using interop::in_dtype;

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const Operand&, const Operand&);

/// Makes `op` that function of its operands.
void define_unary(Op& op, Unary function);
void define_binary(Op& op, Binary function);

/// The row of an operator that is just `function`.
template <Unary function>
void unary(Op& op) {
  define_unary(op, function);
}
template <Binary function>
void binary(Op& op) {
  define_binary(op, function);
}

/// The most that an attribute may count, so that no product of two overflows.
inline constexpr std::int64_t largest_count = std::numeric_limits<std::int32_t>::max();

/// An attribute from `least` to `largest_count`, which is required unless it has a fallback.
std::int64_t read_count(Op& op, Op::Key key, std::int64_t least = 1,
                        std::optional<std::int64_t> fallback = {});

/// Raises unless `x`, which ONNX calls `input`, has `rank` axes, or at least as many.
void expect_rank(std::string_view input, const Tensor& x, int rank);
void expect_least_rank(std::string_view input, const Tensor& x, int rank);

/// Raises unless the list `input`, of `length` elements, has `expected` of them.
void expect_length(std::string_view input, std::size_t length, std::size_t expected);

/// The axes from `first` up to `last`.
Dims axis_range(int first, int last);

/// `axes` of `x` counted from the front, or all of its axes if the list is empty.
Dims axes_or_all(const Dims& axes, const Tensor& x);

/// The product of the sizes of `x` from the axis `first` up to `last`.
Size size_between(const Tensor& x, int first, int last);

/// The part of `x` that `index` selects on `axis`.
inline Tensor on_axis(const Tensor& x, int axis, const Index& index) {
  return interop::on_axis("axis", x, axis, index);
}

/// The only element of `x` with rank 0. Exporters often write a vector where a scalar belongs.
inline Tensor as_scalar(const Tensor& x) { return x.rank() == 0 ? x : reshape(x, {}); }

/// `y` plus `bias`, if that is defined, which has a value for each channel on axis 1.
Tensor plus_channel_bias(const Tensor& y, const Tensor& bias);

/// The `power`-th root of `total`, with a gradient of 0 instead of infinity at 0.
Tensor root_of(const Tensor& total, std::int64_t power);

/// `abs(x)` to the `power`.
Tensor magnitude_power(const Tensor& x, std::int64_t power);

/// The weight of an element at `distance` in Keys' cubic interpolation with the coefficient `a`.
Tensor cubic_weight(const Tensor& distance, double a);

}  // namespace glueball::onnx
