#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows creation_rows() { return {}; }

}  // namespace glueball::onnx
