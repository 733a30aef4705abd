#pragma once

#include <optional>

#include "glueball/base/function_ref.h"
#include "glueball/engine/op.h"
#include "glueball/interop/native/unsupported.h"
#include "glueball/io/json.h"
#include "glueball/nn/tree.h"
#include "glueball/symbol/primitive.h"

// The small things that a graph is made of, to JSON and back.

namespace glueball::native {

/// A weak scalar, exactly, as a literal.
io::Json write_scalar(const Tensor& scalar);
/// The weak scalar that `json` is, if it is a literal.
std::optional<Tensor> read_scalar(const io::Json& json);

/// The attributes of `primitive` as an object, with `size_operands` for its dynamic sizes.
io::Json write_attributes(const symbol::Primitive& primitive,
                          std::span<const io::Json> size_operands);
/// The reverse. An attribute that is absent keeps its default. Each dynamic size goes to
/// `on_size_operand`, in the order of the primitive's slots.
engine::WordBuffer read_attributes(const engine::Op& op, const io::Json& json,
                                   FunctionRef<void(const io::Json&)> on_size_operand,
                                   Unsupported& unsupported);

/// `tree`, with what `next_tensor` gives for each of its tensors in turn.
io::Json write_tree(const Tree& tree, FunctionRef<io::Json()> next_tensor);
/// The reverse, with a placeholder for each tensor, whose description goes to `on_tensor`.
Tree read_tree(const io::Json& json, FunctionRef<void(const io::Json&)> on_tensor);

}  // namespace glueball::native
