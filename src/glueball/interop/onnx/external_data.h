#pragma once

#include <map>
#include <string>

#include "glueball/engine/tensor.h"

namespace glueball::onnx {

/// The tensor that the `entries` of a `TensorProto` place in a file beside `model_path`. A location
/// that leads out of the model's folder raises `FormatError`.
Tensor read_external(const std::string& model_path,
                     const std::map<std::string, std::string>& entries, DType dtype,
                     const Dims& dims);

}  // namespace glueball::onnx
