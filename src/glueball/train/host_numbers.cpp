#include "glueball/train/host_numbers.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/math.h"

namespace glueball::optim {

void check_positive(std::string_view who, std::string_view name, double value) {
  if (!std::isfinite(value) || value <= 0) {
    fail("{}: {} must be finite and positive, but is {}", who, name, value);
  }
}

void check_not_negative(std::string_view who, std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    fail("{}: {} must be finite and not negative, but is {}", who, name, value);
  }
}

void check_decay_rate(std::string_view who, std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) {
    fail("{}: {} must be at least 0 and less than 1, but is {}", who, name, value);
  }
}

double integer_power(double base, std::int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    result *= exponent % 2 == 1 ? base : 1;
  }
  return result;
}

double portable_pow(double base, double exponent) {
  const hybrid::ForceEager eager;
  return pow(asarray(base), exponent).item<double>();
}

double portable_cos(double angle) {
  const hybrid::ForceEager eager;
  return cos(asarray(angle)).item<double>();
}

}  // namespace glueball::optim
