#pragma once

#include <concepts>
#include <map>
#include <string>
#include <vector>

#include "glueball/symbol/symbol_block.h"

namespace glueball {

/// For each input, the axes that may have any size, with a name for each. Axes of one name must
/// have one size. The name of a nested argument stands for all of its tensors.
using DynamicAxes = std::map<std::string, std::map<int, std::string>>;

/// Options of `trace` and `export_model`.
struct TraceOptions {
  /// The names of the positional arguments. By default one is "x", and several are "x0", "x1"...
  std::vector<std::string> argument_names;
  /// As in `{{"x", {{0, "batch"}}}}`. Without any, a `SymbolBlock` keeps those that it has.
  DynamicAxes dynamic;
  /// Leaves out train mode, for a block or an example that cannot run in it.
  bool predict_only = false;
};

/// Runs `block` on `example` in predict and in train mode, and returns what it computed as a block
/// that shares its parameters. No state or generator moves. Whatever the host decided is frozen,
/// so reading a value that could differ in another call raises.
nn::SymbolBlock trace(nn::Block& block, const Arguments& example, const TraceOptions& options = {});

/// The same for positional arguments: `trace(net, x)`.
template <std::convertible_to<Tree>... Example>
nn::SymbolBlock trace(nn::Block& block, const Example&... example) {
  return trace(block, Arguments{.positional = {example...}});
}

}  // namespace glueball
