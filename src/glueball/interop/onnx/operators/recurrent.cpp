#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows recurrent_rows() { return {}; }

}  // namespace glueball::onnx
