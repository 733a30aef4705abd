#pragma once

#include <functional>

#include "glueball/engine/tensor.h"

namespace glueball {

/// Makes a parameter's first value, of the shape and the dtype that it is given.
using Initializer = std::function<Tensor(const Shape&, DType)>;

namespace init {

/// Every element is `value`.
class Constant {
 public:
  explicit Constant(double value) : value_(value) {}
  Tensor operator()(const Shape& shape, DType dtype) const;

 private:
  double value_;
};

}  // namespace init
}  // namespace glueball
