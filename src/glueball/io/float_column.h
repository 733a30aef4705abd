#pragma once

#include <string>
#include <vector>

#include "glueball/base/dtype.h"

namespace glueball::io {

/// `values` of the float `dtype` in one notation, with at most `precision` digits after the point.
/// Once they are aligned on the right, so are their points.
std::vector<std::string> float_column(const std::vector<double>& values, DType dtype,
                                      int precision);

}  // namespace glueball::io
