#pragma once

#include <optional>
#include <string>

#include "glueball/interop/import_options.h"
#include "glueball/symbol/symbol_block.h"

namespace glueball {

/// A model as its files hold it. Unlike a block, it may have operators that cannot run.
struct SavedModel {
  /// "glueball", "mxnet" or "onnx".
  std::string format;
  /// What errors call the graph's file.
  std::string source;
  Symbol symbol;
  /// The saved weights, under the names of their variables.
  ParameterStore parameters;
  /// The file that those came from if it is a separate one, and the epoch in its name.
  std::string parameters_source;
  std::optional<int> epoch;
};

/// What `import_model` reads before it makes a block.
SavedModel read_model(const std::string& path, const ImportOptions& options = {});

/// `model` cut at the outputs of `options`, with its inputs chosen, with a dtype for each variable
/// that one follows for, and with only the weights that it needs, in those dtypes.
SavedModel resolve(const SavedModel& model, const ImportOptions& options);

/// The block for what `resolve` makes of `model`. It lists all that is unsupported in one error.
nn::SymbolBlock make_block(const SavedModel& model, const ImportOptions& options);

}  // namespace glueball
