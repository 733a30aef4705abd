#include "glueball/base/checks.h"

#include <cmath>

#include "glueball/base/fail.h"

namespace glueball {

double check_positive(std::string_view who, std::string_view name, double value) {
  if (!std::isfinite(value) || value <= 0) {
    fail("{}: {} must be finite and positive, but is {}", who, name, value);
  }
  return value;
}

double check_not_negative(std::string_view who, std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    fail("{}: {} must be finite and not negative, but is {}", who, name, value);
  }
  return value;
}

double check_decay_rate(std::string_view who, std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) {
    fail("{}: {} must be at least 0 and less than 1, but is {}", who, name, value);
  }
  return value;
}

}  // namespace glueball
