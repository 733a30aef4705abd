#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows random_rows() { return {}; }

}  // namespace glueball::mxnet
