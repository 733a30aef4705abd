#include "glueball/autograd/variable.h"

#include "glueball/autograd/leaf.h"
#include "glueball/base/fail.h"
#include "glueball/hybrid/fallback.h"
#include "glueball/ops/arithmetic.h"

namespace glueball {
namespace autograd {

Leaf::Leaf(GradReq request) : TapeNode({}), request_(request) {
  output_count = 1;
  deferred = false;
}

Tensor Leaf::bind(const Ref<engine::TapeNode>& leaf, const Tensor& value) {
  leaf->present.store(value.value().get(), std::memory_order_relaxed);
  return Tensor(value.value(), {leaf});
}

Tensor Leaf::gradient() const {
  const std::lock_guard lock(mutex_);
  return gradient_;
}

Tensor Leaf::exchange(Tensor gradient) {
  const std::lock_guard lock(mutex_);
  return std::exchange(gradient_, std::move(gradient));
}

// A gradient left here stays off the tape, where it would lead back to this leaf and never be
// freed.
void Leaf::receive(Tensor gradient) {
  const std::lock_guard lock(mutex_);
  if (request_ == GradReq::add && gradient_.defined()) {
    gradient = add(gradient_, gradient);
    hybrid::note_replacement(gradient, gradient_);
  }
  gradient_ = Tensor(gradient.value());
}

}  // namespace autograd

void attach_grad(Tensor& x, GradReq request) {
  if (request == GradReq::null) {
    x = Tensor(x.value());
    return;
  }
  if (!is_floating(x.dtype())) {
    fail<TypeError>("attach_grad: only floats have gradients, not {}; cast the tensor", x.dtype());
  }
  x = autograd::Leaf::bind(Ref<engine::TapeNode>(new autograd::Leaf(request)), x);
}

Tensor grad_of(const Tensor& x) {
  const autograd::Leaf* leaf = autograd::Leaf::from(x.edge().node);
  return leaf != nullptr ? leaf->gradient() : Tensor();
}

}  // namespace glueball
