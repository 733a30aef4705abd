#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows resizing_rows() { return {}; }

}  // namespace glueball::onnx
