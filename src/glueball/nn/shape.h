#pragma once

#include "glueball/nn/block.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {

/// Merges all the axes after the batch into one.
class Flatten : public Block {
 protected:
  Tensor forward(const Tensor& x) override {
    return x.rank() == 1 ? expand_dims(x, 1) : flatten(x, 1);
  }
};

}  // namespace glueball::nn
