#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows pooling_rows() { return {}; }

}  // namespace glueball::onnx
