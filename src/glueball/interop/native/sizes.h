#pragma once

#include "glueball/interop/native/unsupported.h"
#include "glueball/symbol/operation.h"
#include "glueball/symbol/variable.h"

// Inputs with their dynamic axes, and the nodes that compute with sizes, to JSON and back.

namespace glueball::native {

/// The name, the dtype and the shape of `input`, and its example if the shape is not that.
io::Json write_input(const symbol::Variable& input);
/// The reverse.
symbol::Variable read_input(const io::Json& json, Unsupported& unsupported);

/// The attributes of `operation`, if it is one of those on sizes.
std::optional<io::Json> write_size_operation(const symbol::Operation& operation);

/// An operation on sizes, or null, with the number of its inputs.
struct SizeOperation {
  std::shared_ptr<const symbol::Operation> operation;
  int inputs = 0;
};

/// The operation on sizes that is called `name`, if there is one.
SizeOperation read_size_operation(std::string_view name, const io::Json& attributes,
                                  Unsupported& unsupported);

}  // namespace glueball::native
