#pragma once

#include <concepts>
#include <iosfwd>

#include "glueball/nn/block.h"

namespace glueball::nn {

/// Calls `block` on `example` in predict mode, and prints a row for each block that ran: its output
/// and its own parameters, counting shared ones once. Unknown sizes are filled as by any first
/// call; no statistic moves, and nor does the default generator.
void summary(Block& block, const Arguments& example, std::ostream& out);

/// The same on the standard output.
void summary(Block& block, const Arguments& example);

/// The same for positional arguments: `summary(net, x)`.
template <std::convertible_to<Tree>... Example>
void summary(Block& block, const Example&... example) {
  summary(block, Arguments{.positional = {example...}});
}

}  // namespace glueball::nn
