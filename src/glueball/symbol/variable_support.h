#pragma once

// What the library itself asks of variables and of their partly known shapes.

#include "glueball/symbol/variable.h"

namespace glueball::symbol {

/// The variable that `parameter` would fill under `name`.
Variable variable_for(std::string name, const Parameter& parameter);

/// A new parameter for `variable`. It holds `value`, or else has the variable's dtype and shape.
Parameter make_parameter(const Variable& variable, const Tensor& value = {});

/// Whether `shape` is there, with no `unknown_size`.
bool is_complete(const std::optional<Dims>& shape);

/// A shape with "?" for each unknown size, unless `axis_names` has a name for it.
std::string shape_text(const Dims& shape, const std::vector<std::string>& axis_names = {});

}  // namespace glueball::symbol
