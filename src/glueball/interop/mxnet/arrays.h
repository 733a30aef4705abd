#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "glueball/io/safetensors.h"

namespace glueball::mxnet {

/// The arrays in a `.params` or `.nd` file of any MXNet, in order and under their keys, such as
/// "arg:fc_weight". Those of a list have empty names, and sparse ones are made dense.
std::vector<io::NamedTensor> load_arrays(const std::string& path);

/// The same from the rest of `stream`.
std::vector<io::NamedTensor> load_arrays(std::istream& stream);

}  // namespace glueball::mxnet
