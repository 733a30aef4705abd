#pragma once

#include <string>
#include <vector>

#include "glueball/nn/block.h"

namespace glueball::nn {

/// The arguments of the built-in blocks that take several, in the order of a call.
namespace signature {

using Names = std::vector<std::string>;

const Names& recurrent_cell();
const Names& recurrent();
const Names& attention();
const Names& encoder();
const Names& decoder();
const Names& loss();
const Names& triplet();
const Names& cosine_embedding();
const Names& ctc();

}  // namespace signature

/// What `block` calls its arguments, if it is one of those or derives from one. Otherwise nothing.
std::vector<std::string> argument_names(const Block& block);

}  // namespace glueball::nn
