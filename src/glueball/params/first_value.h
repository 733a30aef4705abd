#pragma once

#include <atomic>

#include "glueball/params/parameter.h"

namespace glueball {

/// Given what an initialiser has made for a parameter, returns the value that it starts with,
/// which has the same shape and dtype.
using FirstValueFilter = Tensor (*)(const Parameter& parameter, const Tensor& made);

/// The process's filter, or null. Through it, the ranks of a group start from one value.
inline constinit std::atomic<FirstValueFilter> first_value_filter = nullptr;

}  // namespace glueball
