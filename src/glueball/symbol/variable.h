#pragma once

#include <optional>
#include <string>
#include <vector>

#include "glueball/params/parameter.h"

namespace glueball::symbol {

/// How a parameter that no file or store supplies is made.
struct ParameterSettings {
  Initializer init;
  ParameterKind kind = ParameterKind::weight;
  /// Whether a cast to a 16-bit float leaves it float32.
  bool full_precision = false;
  double learning_rate_multiplier = 1;
  double weight_decay_multiplier = 1;
};

/// An input or a parameter of a `Symbol`, with whatever is stated about it.
struct Variable {
  std::string name;
  std::optional<DType> dtype;
  /// With `unknown_size` on an axis that may have any size. Empty if even the rank is free.
  std::optional<Dims> shape;
  /// The names of an input's dynamic axes: none, or one for each axis with "" for the others.
  std::vector<std::string> axis_names;
  /// A shape that is known to work, for whoever needs one and is given none.
  std::optional<Dims> example;
  ParameterSettings settings;
};

/// What `var` may state.
struct VariableOptions {
  std::optional<DType> dtype;
  /// It shapes the parameters at once, instead of at the first call. Other shapes still run.
  std::optional<Dims> shape;
};

/// Names an input for `nn::SymbolBlock`: `var("data", {.dtype = DType::float16})`.
inline Variable var(std::string name, const VariableOptions& options = {}) {
  return {.name = std::move(name), .dtype = options.dtype, .example = options.shape};
}

/// The dtype and the shape, as in "float32 (batch, 3, ?, ?)".
std::string to_string(const Variable& variable);

}  // namespace glueball::symbol
