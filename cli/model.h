#pragma once

#include "cli/commands.h"
#include "glueball/interop/model_file.h"

namespace glueball::cli {

/// What the library calls `flags`.
ImportOptions import_options(const ModelFlags& flags);

/// The model, with a note of where its weights are from unless the user named the file.
nn::SymbolBlock load_model(const ModelFlags& flags);

/// The call that gives `inputs`, one for each of the model's, in the nesting that it takes.
Arguments arguments_for(const Symbol& model, const Tensors& inputs);

/// A stand-in for `input`, of the shape in `shapes` or else of one that the model states. Floats
/// are random below 1 and the rest is zero, so that any of it will do as an index.
Tensor sample_for(const symbol::Variable& input, const symbol::Shapes& shapes);

}  // namespace glueball::cli
