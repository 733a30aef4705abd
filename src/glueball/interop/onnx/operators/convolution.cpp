#include "glueball/interop/onnx/operators/families.h"

namespace glueball::onnx {

Rows convolution_rows() { return {}; }

}  // namespace glueball::onnx
