#pragma once

#include "glueball/interop/open_file.h"
#include "glueball/interop/saved_model.h"

namespace glueball::onnx {

/// The graph and the weights in `file`. External data lies beside `path`, which a stream lacks.
SavedModel read_model(OpenFile& file, const std::string& path);

}  // namespace glueball::onnx
