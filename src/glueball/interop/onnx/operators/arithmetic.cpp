#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows arithmetic_rows() { return {}; }

}  // namespace glueball::onnx
