#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows quantization_rows() { return {}; }

}  // namespace glueball::onnx
