#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows recurrent_rows() { return {}; }

}  // namespace glueball::mxnet
