#pragma once

#include <string_view>

// Each check returns `value`. It raises, in the name of `who`, unless the setting `name` is finite
// and in its range.

namespace glueball {

double check_positive(std::string_view who, std::string_view name, double value);
double check_not_negative(std::string_view who, std::string_view name, double value);

/// The range of the share that a running average keeps is `[0, 1)`.
double check_decay_rate(std::string_view who, std::string_view name, double value);

}  // namespace glueball
