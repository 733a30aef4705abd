#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows control_flow_rows() { return {}; }

}  // namespace glueball::mxnet
