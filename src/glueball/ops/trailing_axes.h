#pragma once

#include "glueball/ops/shape.h"

namespace glueball {

/// `x` with `count` more axes of size 1 at its end, so that it broadcasts further forward.
inline Tensor with_trailing_axes(Tensor x, int count) {
  for (int i = 0; i < count; ++i) {
    x = expand_dims(x, -1);
  }
  return x;
}

}  // namespace glueball
