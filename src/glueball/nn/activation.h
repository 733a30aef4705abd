#pragma once

#include "glueball/nn/block.h"
#include "glueball/ops/activation.h"

namespace glueball::nn {

/// `relu` as a layer.
class ReLU : public Block {
 protected:
  Tensor forward(const Tensor& x) override { return relu(x); }
};

}  // namespace glueball::nn
