#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows activation_rows() { return {}; }

}  // namespace glueball::onnx
