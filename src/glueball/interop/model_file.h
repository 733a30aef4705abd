#pragma once

#include <concepts>
#include <iosfwd>
#include <string>

#include "glueball/interop/import_options.h"
#include "glueball/symbol/symbol_block.h"
#include "glueball/symbol/trace.h"

namespace glueball {

/// Traces `block` on `example`, and writes its graph and its parameters to one file, atomically.
/// The same model gives the same bytes, and `load_parameters` accepts the file too. A `path` that
/// ends in ".onnx" gets ONNX instead, of predict mode only.
void export_model(nn::Block& block, const std::string& path, const Arguments& example,
                  const TraceOptions& options = {});

/// The same for positional arguments: `export_model(net, "net.glueball", x)`.
template <std::convertible_to<Tree>... Example>
void export_model(nn::Block& block, const std::string& path, const Example&... example) {
  export_model(block, path, Arguments{.positional = {example...}});
}

/// The model in `path`: an export of ours, which gives the original's bits, an MXNet graph or an
/// ONNX file. The contents tell which.
nn::SymbolBlock import_model(const std::string& path, const ImportOptions& options = {});

/// The same from the rest of a stream, and of another for an MXNet model's weights.
nn::SymbolBlock import_model(std::istream& model, const ImportOptions& options = {});
nn::SymbolBlock import_model(std::istream& graph, std::istream& weights,
                             const ImportOptions& options = {});

namespace symbol {

/// The graph in `path`, or in the rest of `stream`, without any weights.
Symbol load(const std::string& path, const GraphOptions& options = {});
Symbol load(std::istream& stream, const GraphOptions& options = {});

}  // namespace symbol
}  // namespace glueball
