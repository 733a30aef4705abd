#pragma once

#include <algorithm>
#include <string>

#include "glueball/symbol/graph.h"

namespace glueball::symbol {

/// Where `DTypes` and `Shapes` have one of `definition`'s variables: under its name. A traced block
/// may have a parameter and an argument of one name, though, and that name then means the input.
inline std::string key_of(const Definition& definition, const Variable& variable) {
  const bool is_hidden = std::ranges::any_of(definition.inputs, [&](const Variable& input) {
    return &input != &variable && input.name == variable.name;
  });
  return is_hidden ? variable.name + " (the parameter)" : variable.name;
}

}  // namespace glueball::symbol
