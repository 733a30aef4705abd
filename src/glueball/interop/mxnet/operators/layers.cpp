#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows layers_rows() { return {}; }

}  // namespace glueball::mxnet
