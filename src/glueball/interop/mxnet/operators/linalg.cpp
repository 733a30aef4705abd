#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows linalg_rows() { return {}; }

}  // namespace glueball::mxnet
