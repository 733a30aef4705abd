#pragma once

#include <cstdint>
#include <string_view>

// Checks of settings, and the arithmetic that optimizers and schedules do on the host. The C
// library's functions differ between platforms in the last bit, and the weights would follow.

namespace glueball::optim {

/// Each raises, in the name of `who`, unless the setting `name` is finite and in its range.
void check_positive(std::string_view who, std::string_view name, double value);
void check_not_negative(std::string_view who, std::string_view name, double value);
/// The range of the share that a running average keeps is `[0, 1)`.
void check_decay_rate(std::string_view who, std::string_view name, double value);

/// `base` to the power of a count, by repeated squaring.
double integer_power(double base, std::int64_t exponent);
/// `std::pow` and `std::cos`, as the operators round them.
double portable_pow(double base, double exponent);
double portable_cos(double angle);

}  // namespace glueball::optim
