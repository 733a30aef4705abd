#pragma once

#include <optional>
#include <string>
#include <vector>

namespace glueball {

/// Leading components of names, and those to put in their place. Either may be empty.
struct PrefixChange {
  std::string from;
  std::string to;

  auto operator<=>(const PrefixChange&) const = default;
};

/// The change that turns most of the names `given` into names `wanted`, if one serves for at least
/// half of the shorter list.
std::optional<PrefixChange> likely_prefix_change(const std::vector<std::string>& given,
                                                 const std::vector<std::string>& wanted);

}  // namespace glueball
