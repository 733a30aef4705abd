#pragma once

#include "glueball/interop/onnx/messages.h"
#include "glueball/symbol/symbol_block.h"

namespace glueball::onnx {

/// What the trace `traced` computes in predict mode, as a model that shares its weights. `example`
/// has the inputs that it was traced on. One error lists all that ONNX cannot express.
ModelProto make_model(const nn::SymbolBlock& traced, const Tensors& example);

}  // namespace glueball::onnx
