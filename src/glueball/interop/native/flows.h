#pragma once

#include "glueball/interop/native/unsupported.h"
#include "glueball/symbol/control_flow.h"

// The attributes of `cond`, `while_loop` and `scan` nodes, to JSON and back.

namespace glueball::native {

/// Those of the attributes of `flow` that differ from their defaults.
io::Json write_flow(const symbol::Flow& flow);

/// The branch or the loop that is called `name`, if there is one, still without its bodies.
std::optional<symbol::Flow> read_flow(std::string_view name, const io::Json& attributes,
                                      Unsupported& unsupported);

}  // namespace glueball::native
