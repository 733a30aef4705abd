#include "glueball/params/initializer.h"

#include "glueball/ops/creation.h"

namespace glueball::init {

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  return full(shape, value_, dtype);
}

}  // namespace glueball::init
