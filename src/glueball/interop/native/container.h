#pragma once

#include <string_view>

#include "glueball/interop/saved_model.h"
#include "glueball/io/safetensors.h"

// Our own format, which docs/file-formats.md describes: a checkpoint with a graph in its metadata.

namespace glueball::native {

/// The contents of the file for `model`, which must come from a trace.
io::Safetensors pack(const nn::SymbolBlock& model);

/// Whether `contents` claim to be a model, and not only weights.
bool has_graph(const io::Safetensors& contents);

/// The model in `contents`. Anything wrong with them raises a `FormatError` that names `source`.
SavedModel unpack(const io::Safetensors& contents, std::string_view source);

}  // namespace glueball::native
