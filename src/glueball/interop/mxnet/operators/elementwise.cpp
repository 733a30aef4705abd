#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows elementwise_rows() { return {}; }

}  // namespace glueball::mxnet
