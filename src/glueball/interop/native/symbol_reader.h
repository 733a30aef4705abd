#pragma once

#include "glueball/interop/native/unsupported.h"
#include "glueball/params/store.h"
#include "glueball/symbol/symbol.h"

namespace glueball::native {

/// The symbol that `json` describes, over the file's `parameters` and stored `constants`. It raises
/// for all that is `unsupported`, with what the caller noted there before.
Symbol read_symbol(const io::Json& json, const ParameterStore& parameters, Tensors constants,
                   Unsupported& unsupported);

}  // namespace glueball::native
