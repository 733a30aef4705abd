#pragma once

#include "glueball/engine/tensor.h"
#include "glueball/io/json.h"
#include "glueball/symbol/symbol.h"

namespace glueball::native {

/// A symbol as a file holds it.
struct WrittenSymbol {
  io::Json json;
  /// The tensors that the JSON calls "#0", "#1" and so on.
  Tensors constants;
};

/// `symbol`, which must come from a trace and so hold only primitives and updates.
WrittenSymbol write_symbol(const Symbol& symbol);

}  // namespace glueball::native
