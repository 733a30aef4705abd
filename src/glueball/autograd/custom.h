#pragma once

#include <functional>
#include <string>

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

namespace glueball::autograd {

/// What the gradient of a custom function is computed from.
struct CustomContext {
  Tensors inputs;
  Tensors outputs;
  /// The gradient with respect to each output.
  Tensors grads;
};

/// Returns one gradient for each input, of its shape. An undefined one means zero.
using CustomGradient = std::function<Tensors(const CustomContext&)>;

/// Calls `forward(inputs)` unrecorded, and puts it on the tape as one step with `gradient`. If that
/// is written in operators on its context, it can be differentiated in turn. Errors give `name`.
Tensors custom_function(std::string name, const Tensors& inputs,
                        FunctionRef<Tensors(const Tensors&)> forward, CustomGradient gradient);

}  // namespace glueball::autograd
