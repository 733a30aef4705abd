#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows elementwise_rows() { return {}; }

}  // namespace glueball::onnx
