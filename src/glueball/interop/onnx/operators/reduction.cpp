#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows reduction_rows() { return {}; }

}  // namespace glueball::onnx
