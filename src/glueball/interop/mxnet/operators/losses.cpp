#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows losses_rows() { return {}; }

}  // namespace glueball::mxnet
