#pragma once

#include <string_view>

#include "glueball/io/safetensors.h"
#include "glueball/symbol/symbol_block.h"

// Our own format, which docs/file-formats.md describes: a checkpoint with a graph in its metadata.

namespace glueball::native {

/// The contents of the file for `model`, which must come from a trace.
io::Safetensors pack(const nn::SymbolBlock& model);

/// The model in `contents`. Anything wrong with them raises a `FormatError` that names `source`.
nn::SymbolBlock unpack(const io::Safetensors& contents, std::string_view source);

}  // namespace glueball::native
