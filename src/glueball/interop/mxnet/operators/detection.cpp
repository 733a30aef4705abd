#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows detection_rows() { return {}; }

}  // namespace glueball::mxnet
