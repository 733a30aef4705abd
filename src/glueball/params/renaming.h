#pragma once

#include <optional>
#include <string>
#include <vector>

namespace glueball {

/// Leading components of names, and those to put in their place. Either may be empty.
struct PrefixChange {
  std::string from;
  std::string to;

  bool operator<(const PrefixChange& other) const {
    return from != other.from ? from < other.from : to < other.to;
  }
};

/// The change that turns most of the names `given` into names `wanted`, if one serves for at least
/// half of the shorter list.
std::optional<PrefixChange> likely_prefix_change(const std::vector<std::string>& given,
                                                 const std::vector<std::string>& wanted);

}  // namespace glueball
