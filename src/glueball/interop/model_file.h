#pragma once

#include <concepts>
#include <iosfwd>
#include <string>

#include "glueball/symbol/trace.h"

namespace glueball {

/// Traces `block` on `example`, and writes its graph and its parameters to one file, atomically.
/// The same model gives the same bytes, and `load_parameters` accepts the file too.
void export_model(nn::Block& block, const std::string& path, const Arguments& example,
                  const TraceOptions& options = {});

/// The same for positional arguments: `export_model(net, "net.glueball", x)`.
template <std::convertible_to<Tree>... Example>
void export_model(nn::Block& block, const std::string& path, const Example&... example) {
  export_model(block, path, Arguments{.positional = {example...}});
}

/// The model that `export_model` wrote to `path`. It gives the original's bits, in training too.
nn::SymbolBlock import_model(const std::string& path);

/// The same from the rest of `stream`, which errors call `name`.
nn::SymbolBlock import_model(std::istream& stream, const std::string& name = "stream");

}  // namespace glueball
