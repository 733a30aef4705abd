#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows shape_rows() { return {}; }

}  // namespace glueball::mxnet
