#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows reduction_rows() { return {}; }

}  // namespace glueball::mxnet
