#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows losses_rows() { return {}; }

}  // namespace glueball::onnx
