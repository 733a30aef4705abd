#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows numpy_rows() { return {}; }

}  // namespace glueball::mxnet
