#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows activation_rows() { return {}; }

}  // namespace glueball::mxnet
