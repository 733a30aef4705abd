#include "glueball/params/initializer.h"

#include <cmath>

#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"

namespace glueball::init {
namespace {

void check_is_weight(std::string_view who, const Shape& shape) {
  if (shape.size() < 2) {
    fail("{}: it needs a weight of (out, in, ...), but the shape is {}; use Uniform or Normal", who,
         shape);
  }
}

void check_is_float(std::string_view who, DType dtype) {
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: it makes floats, not {}", who, dtype);
  }
}

/// How many inputs feed one output, and how many outputs one input feeds.
struct Fans {
  Fans(std::string_view who, const Shape& shape) {
    check_is_weight(who, shape);
    const std::int64_t taps = product(Dims(shape.begin() + 2, shape.end()));
    // An empty weight draws nothing, but must not make the variance infinite.
    in = static_cast<double>(std::max<std::int64_t>(shape[1] * taps, 1));
    out = static_cast<double>(std::max<std::int64_t>(shape[0] * taps, 1));
  }

  double in;
  double out;
};

Tensor with_variance(double variance, Distribution distribution, const Shape& shape, DType dtype) {
  return distribution == Distribution::uniform ? Uniform(std::sqrt(3 * variance))(shape, dtype)
                                               : Normal(std::sqrt(variance))(shape, dtype);
}

/// Gram-Schmidt on the independent `rows`, by halves, so that the work is in matrix products.
Tensor orthonormalized(const Tensor& rows) {
  if (rows.size(0) == 1) {
    return rows / sqrt(sum(square(rows)));
  }
  Tensors halves = split_at(rows, {rows.size(0) / 2});
  const Tensor basis = orthonormalized(halves[0]);
  // The second pass removes what rounding left of the first.
  for (int pass = 0; pass < 2; ++pass) {
    halves[1] -= matmul(matmul(halves[1], transpose(basis)), basis);
  }
  return concat({basis, orthonormalized(halves[1])});
}

/// Weights that fall in a line from the middle of `taps` places.
Tensor triangle(std::int64_t taps) {
  const double middle = static_cast<double>(taps - 1) / 2;
  return 1 - abs(arange(0, taps, 1, DType::float64) - middle) / ceil_div(taps, 2);
}

}  // namespace

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  return full(shape, value_, dtype);
}

Uniform::Uniform(double scale) : scale_(check_not_negative("Uniform", "scale", scale)) {}

Tensor Uniform::operator()(const Shape& shape, DType dtype) const {
  return random::uniform(shape, {.low = -scale_,
                                 .high = scale_,
                                 .dtype = dtype,
                                 .generator = &random::initializer_generator()});
}

Normal::Normal(double stddev) : stddev_(check_not_negative("Normal", "stddev", stddev)) {}

Tensor Normal::operator()(const Shape& shape, DType dtype) const {
  return random::normal(
      shape, {.stddev = stddev_, .dtype = dtype, .generator = &random::initializer_generator()});
}

Tensor Xavier::operator()(const Shape& shape, DType dtype) const {
  const Fans fans("Xavier", shape);
  const double variance = 2 * options_.gain * options_.gain / (fans.in + fans.out);
  return with_variance(variance, options_.distribution, shape, dtype);
}

Tensor Kaiming::operator()(const Shape& shape, DType dtype) const {
  const Fans fans("Kaiming", shape);
  const double fan = options_.fan == Fan::in ? fans.in : fans.out;
  const double variance = 2 / ((1 + options_.slope * options_.slope) * fan);
  return with_variance(variance, options_.distribution, shape, dtype);
}

Orthogonal::Orthogonal(double gain) : gain_(check_not_negative("Orthogonal", "gain", gain)) {}

Tensor Orthogonal::operator()(const Shape& shape, DType dtype) const {
  check_is_weight("Orthogonal", shape);
  check_is_float("Orthogonal", dtype);
  const std::int64_t count = product(shape.dims());
  if (count == 0) {
    return zeros(shape, dtype);
  }
  const std::int64_t rows = shape[0];
  const std::int64_t columns = count / rows;
  const Tensor vectors = orthonormalized(
      Normal(1)({std::min(rows, columns), std::max(rows, columns)}, DType::float64));
  const Tensor matrix = rows <= columns ? vectors : contiguous(transpose(vectors));
  return astype(reshape(gain_ * matrix, shape), dtype);
}

Tensor Bilinear::operator()(const Shape& shape, DType dtype) const {
  if (shape.size() < 3) {
    fail("Bilinear: it needs a weight of (in, out / groups, taps...), but the shape is {}", shape);
  }
  check_is_float("Bilinear", dtype);
  // Each input channel feeds only the output that has its place in the group.
  const Tensor places = expand_dims(arange(shape[0]) % shape[1], 1);
  Tensor weight = astype(places == arange(shape[1]), DType::float64);
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    weight = expand_dims(weight, -1) * triangle(shape[axis]);
  }
  return astype(weight, dtype);
}

}  // namespace glueball::init
