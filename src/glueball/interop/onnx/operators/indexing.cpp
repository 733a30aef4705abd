#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows indexing_rows() { return {}; }

}  // namespace glueball::onnx
