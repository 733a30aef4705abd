#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows normalization_rows() { return {}; }

}  // namespace glueball::onnx
