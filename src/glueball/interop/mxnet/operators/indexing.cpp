#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows indexing_rows() { return {}; }

}  // namespace glueball::mxnet
