#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

// Shape and Size.
Rows sizes_rows() { return {}; }

}  // namespace glueball::onnx
