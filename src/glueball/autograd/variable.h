#pragma once

#include <cstdint>

#include "glueball/engine/tensor.h"

namespace glueball {

/// What `backward` does with a variable's gradient.
enum class GradReq : std::uint8_t {
  write,  ///< Replaces the one before.
  add,    ///< Adds to the one before.
  null,   ///< Computes none.
};

/// Makes `x`, and later copies of this handle, a variable that `backward` finds a gradient for. It
/// forgets how `x` was computed. Only floats can be variables.
void attach_grad(Tensor& x, GradReq request = GradReq::write);

/// The gradient that `backward` left for the variable `x`. It is undefined if there is none.
Tensor grad_of(const Tensor& x);

}  // namespace glueball
