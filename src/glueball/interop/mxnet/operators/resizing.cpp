#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows resizing_rows() { return {}; }

}  // namespace glueball::mxnet
