#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// In training, zeroes each element with the probability `rate` and scales the rest to keep the
/// mean. Otherwise it returns its input.
class Dropout : public Block {
 public:
  explicit Dropout(double rate);
  std::string settings() const override;

 protected:
  Tensor forward(const Tensor& x) override;

 private:
  double rate_;
};

}  // namespace glueball::nn
