#include "glueball/interop/onnx/operators/support.h"

#include <numeric>

#include "glueball/ops/math.h"
#include "glueball/ops/trailing_axes.h"

namespace glueball::onnx {

void define_unary(Op& op, Unary function) {
  op.run = [=](const Call& x) { return function(x[0]); };
}

void define_binary(Op& op, Binary function) {
  op.takes(2);
  op.run = [=](const Call& x) { return function(x[0], x[1]); };
}

std::int64_t read_count(Op& op, Op::Key key, std::int64_t least,
                        std::optional<std::int64_t> fallback) {
  if (fallback && !op.has(key)) {
    return *fallback;
  }
  const std::int64_t count = op.integer(key);
  op.check(count >= least && count <= largest_count, key,
           fmt::format("from {} to {}", least, largest_count));
  return count;
}

void expect_rank(std::string_view input, const Tensor& x, int rank) {
  if (x.rank() != rank) {
    fail("its input '{}' must have {} axes, but has the shape {}", input, rank, x.shape());
  }
}

void expect_least_rank(std::string_view input, const Tensor& x, int rank) {
  if (x.rank() < rank) {
    fail("its input '{}' must have at least {} axes, but has the shape {}", input, rank, x.shape());
  }
}

void expect_length(std::string_view input, std::size_t length, std::size_t expected) {
  if (length != expected) {
    fail("'{}' must have {} elements, but has {}", input, expected, length);
  }
}

Dims axis_range(int first, int last) {
  Dims axes(std::max(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Dims axes_or_all(const Dims& axes, const Tensor& x) {
  return axes.empty() ? axis_range(0, x.rank()) : normalize_axes("axes", axes, x.rank());
}

Size size_between(const Tensor& x, int first, int last) {
  Size count = 1;
  for (int axis = first; axis < last; ++axis) {
    count = count * x.size(axis);
  }
  return count;
}

Tensor plus_channel_bias(const Tensor& y, const Tensor& bias) {
  if (!bias.defined()) {
    return y;
  }
  if (bias.rank() != 1 || bias.size(0).untraced() != y.size(1).untraced()) {
    fail("its bias has the shape {}, but there are {} channels", bias.shape(), y.size(1));
  }
  return y + with_trailing_axes(bias, y.rank() - 2);
}

Tensor root_of(const Tensor& total, std::int64_t power) {
  if (power == 1) {
    return total;
  }
  const Tensor is_zero = total == 0;
  const Tensor safe = where(is_zero, 1, total);
  return where(is_zero, 0, power == 2 ? sqrt(safe) : pow(safe, 1 / static_cast<double>(power)));
}

Tensor magnitude_power(const Tensor& x, std::int64_t power) {
  if (power == 2) {
    return square(x);
  }
  return power == 1 ? abs(x) : pow(abs(x), power);
}

Tensor cubic_weight(const Tensor& distance, double a) {
  const Tensor d = abs(distance);
  const Tensor inner = ((a + 2) * d - (a + 3)) * square(d) + 1;
  const Tensor outer = (((d - 5) * d + 8) * d - 4) * a;
  return where(d <= 1, inner, where(d < 2, outer, 0));
}

}  // namespace glueball::onnx
