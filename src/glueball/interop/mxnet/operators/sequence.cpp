#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows sequence_rows() { return {}; }

}  // namespace glueball::mxnet
