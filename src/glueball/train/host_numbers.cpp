#include "glueball/train/host_numbers.h"

#include "glueball/hybrid/region.h"
#include "glueball/ops/arithmetic.h"
#include "glueball/ops/math.h"

namespace glueball::optim {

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
