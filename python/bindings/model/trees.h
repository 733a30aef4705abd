#pragma once

#include "bindings/casters.h"
#include "glueball/nn/tree.h"

// A block's arguments and results. Tensors, and the plain lists, tuples and dicts around them,
// cross by value. NumPy's arrays become tensors. Any other object crosses as itself.
namespace glueball::python {

/// `object` as a tree.
Tree to_tree(nb::handle object);
/// The Python object for `tree`.
nb::object from_tree(const Tree& tree);

/// The arguments of a Python call.
Arguments to_arguments(nb::handle positional, nb::handle keywords);
/// The `*args` of `arguments`.
nb::tuple positional_of(const Arguments& arguments);
/// The `**kwargs` of `arguments`.
nb::dict keywords_of(const Arguments& arguments);

}  // namespace glueball::python
