#include "glueball/params/initializer.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/random.h"

namespace glueball::init {
namespace {

double checked_spread(std::string_view name, double spread) {
  if (!std::isfinite(spread) || spread < 0) {
    fail("{} must be finite and not negative, but is {}", name, spread);
  }
  return spread;
}

/// How many inputs feed one output, and how many outputs one input feeds.
struct Fans {
  Fans(std::string_view who, const Shape& shape) {
    if (shape.size() < 2) {
      fail("{}: it needs a weight of (out, in, ...), but the shape is {}; use Uniform or Normal",
           who, shape);
    }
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

}  // namespace

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  return full(shape, value_, dtype);
}

Uniform::Uniform(double scale) : scale_(checked_spread("Uniform: scale", scale)) {}

Tensor Uniform::operator()(const Shape& shape, DType dtype) const {
  return random::uniform(shape, {.low = -scale_,
                                 .high = scale_,
                                 .dtype = dtype,
                                 .generator = &random::initializer_generator()});
}

Normal::Normal(double stddev) : stddev_(checked_spread("Normal: stddev", stddev)) {}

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

}  // namespace glueball::init
