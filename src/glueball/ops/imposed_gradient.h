#pragma once

#include "glueball/engine/op.h"

namespace glueball {

/// Whether an imposed gradient takes account of the one that arrives.
enum class Upstream : std::uint8_t { ignored, multiplied };

/// `value`, which passes `gradient` to `x` and nothing to the steps that made it. MXNet's loss
/// heads work so, and unlike a custom function this exports. All three have one shape and one float
/// dtype.
Tensor impose_gradient(const Tensor& value, const Tensor& x, const Tensor& gradient,
                       Upstream upstream = Upstream::ignored);

/// The operators of this file, for the registry.
engine::OpList imposed_gradient_ops();

}  // namespace glueball
