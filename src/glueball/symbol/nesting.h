#pragma once

#include <optional>
#include <string>
#include <vector>

#include "glueball/nn/tree.h"

// A symbol keeps the nesting of its arguments and results as trees whose tensors mean nothing.

namespace glueball::symbol {

/// A tensor that only marks a place in a tree.
Tensor placeholder();

/// `tree` with a placeholder for each tensor.
Tree nesting_of(const Tree& tree);

/// A name for each tensor of the tree called `name`, as in "state.0" or "batch.ids".
std::vector<std::string> tensor_names(const Tree& tree, const std::string& name);

/// Appends the tensors of `given` in the order of `nesting`, or says how the two differ. Plain
/// values must be equal. A list does for a tuple, and a dict may be in any order.
std::optional<std::string> match(const Tree& nesting, const Tree& given, const std::string& name,
                                 Tensors& tensors);

/// Whether the trees are the same but for their tensors.
bool same_nesting(const Tree& a, const Tree& b);

}  // namespace glueball::symbol
