#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows linalg_rows() { return {}; }

}  // namespace glueball::onnx
