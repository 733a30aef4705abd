#pragma once

#include <vector>

#include "glueball/interop/open_file.h"
#include "glueball/io/safetensors.h"

namespace glueball::mxnet {

/// What `load_arrays` returns for `file`. Where MXNet saved "no array", the tensor is undefined.
std::vector<io::NamedTensor> read_arrays(OpenFile& file);

}  // namespace glueball::mxnet
