#pragma once

#include <cstdint>

// The arithmetic that optimizers and schedules do on the host. The C library's functions differ
// between platforms in the last bit, and the weights would follow.

namespace glueball::optim {

/// `base` to the power of a count, by repeated squaring.
double integer_power(double base, std::int64_t exponent);
/// `std::pow` and `std::cos`, as the operators round them.
double portable_pow(double base, double exponent);
double portable_cos(double angle);

}  // namespace glueball::optim
