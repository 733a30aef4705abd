#include "glueball/interop/mxnet/operators/families.h"

namespace glueball::mxnet {

Rows convolution_rows() { return {}; }

}  // namespace glueball::mxnet
