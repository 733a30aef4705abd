#pragma once

#include <optional>

#include "glueball/engine/tensor.h"

namespace glueball {

/// Options of `backward`.
struct BackwardOptions {
  /// The gradient with respect to each head. An absent or undefined one is all ones.
  Tensors head_grads;
  /// Keeps the tape for another pass, instead of freeing what this one walks.
  bool retain_graph = false;
};

/// Leaves the gradient of the sum of `heads` with each variable and parameter that they were
/// recorded from. It runs in a hybrid region if any of the recording did.
void backward(const Tensors& heads, const BackwardOptions& options = {});
/// The same for one head.
void backward(const Tensor& head, const BackwardOptions& options = {});

namespace autograd {

/// Options of `grad`.
struct GradOptions {
  /// The gradient with respect to each head. An absent or undefined one is all ones.
  Tensors head_grads;
  /// Records this pass, so that its results can be differentiated in turn.
  bool create_graph = false;
  /// Keeps the tape for another pass. By default it is kept only with `create_graph`.
  std::optional<bool> retain_graph;
};

/// The gradient of the sum of `heads` with respect to each of `variables`, which may be any tensors
/// on the tape. It is zeros for one that the heads do not depend on. No stored gradient changes.
Tensors grad(const Tensors& heads, const Tensors& variables, const GradOptions& options = {});

}  // namespace autograd
}  // namespace glueball
