#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/params/store.h"

// What the ranks must have in common for their steps to have the same result.

namespace glueball::distributed {

/// Values as text, under what errors call them: "the learning rate".
using Settings = std::map<std::string, std::string>;

/// Each slot of `store` under the least of its names, in the order of those names, which is the
/// same however a rank built its model.
std::vector<NamedParameter> sorted_slots(const ParameterStore& store);

/// The settings, and all that is known of the parameters but their values, as text.
std::string describe(const ParameterStore& store, const Settings& settings);

/// Raises, in the name of `who`, at the first difference among the ranks' descriptions. A size that
/// a rank does not know yet is none.
void check_alike(std::string_view who, const std::vector<std::string>& descriptions);

}  // namespace glueball::distributed
