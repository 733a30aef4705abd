#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows normalization_rows() { return {}; }

}  // namespace glueball::mxnet
