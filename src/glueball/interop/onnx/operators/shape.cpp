#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows shape_rows() { return {}; }

}  // namespace glueball::onnx
