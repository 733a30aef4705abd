#include "glueball/train/optimizer.h"

#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/base/type_name.h"
#include "glueball/ops/creation.h"
#include "glueball/train/averages.h"

namespace glueball::optim {

Tensor& Update::operator[](std::string_view name) {
  Tensor& tensor = state.tensors[std::string(name)];
  // The model may have been cast since the last step.
  tensor = tensor.defined() ? astype(tensor, weight.dtype()) : zeros_like(weight);
  return tensor;
}

Tensor Update::decayed_gradient() const {
  return weight_decay == 0 ? gradient : gradient + weight_decay * weight;
}

Optimizer::Optimizer(LearningRate learning_rate, double weight_decay)
    : learning_rate_(std::move(learning_rate)), weight_decay_(weight_decay) {
  check_not_negative("optimizer", "weight_decay", weight_decay);
}

std::string Optimizer::name() const { return class_name(typeid(*this)); }

SGD::SGD(const SGDOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay),
      momentum_(options.momentum),
      nesterov_(options.nesterov) {
  check_decay_rate("SGD", "momentum", momentum_);
  if (nesterov_ && momentum_ == 0) {
    fail("SGD: nesterov needs a momentum above 0");
  }
}

Tensor SGD::apply(Update& update) const {
  Tensor direction = update.decayed_gradient();
  if (momentum_ != 0) {
    const Tensor velocity = accelerate(update, momentum_, direction);
    direction = nesterov_ ? direction + momentum_ * velocity : velocity;
  }
  return update.weight - update.learning_rate * direction;
}

Adam::Adam(const AdamOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_adam_options("Adam", options);
}

Tensor Adam::apply(Update& update) const {
  return update.weight -
         adam_step(update, update.decayed_gradient(), update.learning_rate, options_);
}

AdamW::AdamW(const AdamWOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_adam_options("AdamW", options);
}

Tensor AdamW::apply(Update& update) const {
  const Tensor step = adam_step(update, update.gradient, update.learning_rate, options_);
  return (1 - update.learning_rate * update.weight_decay) * update.weight - step;
}

}  // namespace glueball::optim
