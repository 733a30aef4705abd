#pragma once

#include <iosfwd>
#include <string>

#include "glueball/engine/tensor.h"

namespace glueball {

/// How a tensor is printed. The defaults are NumPy's.
struct PrintOptions {
  /// The most digits after the point. A float gets no more than tell it from its neighbours.
  int precision = 8;
  /// A tensor with more elements shows only `edge_items` at each end of each axis.
  std::int64_t threshold = 1000;
  int edge_items = 3;
  /// Rows wrap at this column.
  int line_width = 75;
  /// What stands between elements.
  std::string separator = " ";
  /// The width of what the caller puts before the text, which later lines are indented by.
  int indent = 0;
};

/// The elements in aligned columns, as NumPy's `array2string` gives them.
std::string to_string(const Tensor& x, const PrintOptions& options = {},
                      SourceLine caller = SourceLine::current());

/// Writes `to_string(x)`.
std::ostream& operator<<(std::ostream& out, const Tensor& x);

}  // namespace glueball
