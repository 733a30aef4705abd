#pragma once

#include <string>

#include "glueball/engine/tensor.h"

namespace glueball::data {

/// The array in an IDX file, which is MNIST's format, gzipped or not. Raises `FileError` if the
/// file cannot be read, and `FormatError` if it is damaged.
Tensor load_idx(const std::string& path);

}  // namespace glueball::data
