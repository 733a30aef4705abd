#include "support/tensors.h"

#include <cmath>
#include <cstring>
#include <random>

#include "glueball/ops/creation.h"

namespace glueball::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

Reference to_reference(const Tensor& x) { return {x.shape().dims(), x.to_vector<double>()}; }

Tensor to_tensor(const Reference& reference, DType dtype) {
  return astype(asarray(reference.values, reference.dims), dtype);
}

Tensor sample(const Dims& dims, int seed, DType dtype) {
  std::mt19937_64 bits(seed);
  const auto draw = [&](const Dims&) { return std::ldexp(bits() >> 11, -52) - 1; };
  return to_tensor(Reference::generate(dims, draw), dtype);
}

AssertionResult same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
    return AssertionFailure() << to_string(a.dtype()) << " " << to_string(a.shape()) << " is not "
                              << to_string(b.dtype()) << " " << to_string(b.shape());
  }
  if (!is_floating(a.dtype())) {
    const bool same = a.to_vector<std::int64_t>() == b.to_vector<std::int64_t>();
    return same ? AssertionSuccess() : AssertionFailure() << "the integers differ";
  }
  const std::vector<double> x = a.to_vector<double>();
  const std::vector<double> y = b.to_vector<double>();
  for (std::size_t i = 0; i < x.size(); ++i) {
    const bool same = x[i] == y[i] && std::signbit(x[i]) == std::signbit(y[i]);
    if (!same && !(std::isnan(x[i]) && std::isnan(y[i]))) {
      return AssertionFailure() << "element " << i << " is " << x[i] << ", not " << y[i];
    }
  }
  return AssertionSuccess();
}

AssertionResult same_bits(const Tensors& a, const Tensors& b) {
  if (a.size() != b.size()) {
    return AssertionFailure() << a.size() << " tensors, not " << b.size();
  }
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (AssertionResult result = same_bits(a[i], b[i]); !result) {
      return result << " in tensor " << i;
    }
  }
  return AssertionSuccess();
}

AssertionResult is_close(const Tensor& x, const Reference& expected, double tolerance) {
  const Reference actual = to_reference(x);
  if (actual.dims != expected.dims || actual.values.size() != expected.values.size()) {
    return AssertionFailure() << "the shape is " << to_string(actual.dims) << ", not "
                              << to_string(expected.dims);
  }
  double scale = 1;
  for (const double value : expected.values) {
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  }
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const double got = actual.values[i];
    const double wanted = expected.values[i];
    if (!(got == wanted || std::abs(got - wanted) <= tolerance * scale ||
          (std::isnan(got) && std::isnan(wanted)))) {
      return AssertionFailure() << "element " << i << " is " << got << ", not " << wanted;
    }
  }
  return AssertionSuccess();
}

AssertionResult holds(const Tensor& x, const Dims& dims, std::vector<double> values) {
  return is_close(x, {dims, std::move(values)}, 0);
}

}  // namespace glueball::testing
