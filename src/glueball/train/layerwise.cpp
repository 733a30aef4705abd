#include "glueball/train/layerwise.h"

#include "glueball/base/checks.h"
#include "glueball/ops/reduction.h"
#include "glueball/train/averages.h"

namespace glueball::optim {
namespace {

Tensor norm(const Tensor& x) { return sqrt(sum(square(x))); }

/// `ratio`, or 1 if either of the norms that it came from is 0.
Tensor trusted(const Tensor& ratio, const Tensor& weight_norm, const Tensor& step_norm) {
  return where((weight_norm == 0) | (step_norm == 0), 1, ratio);
}

}  // namespace

LARS::LARS(const LARSOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_decay_rate("LARS", "momentum", options.momentum);
  check_positive("LARS", "trust", options.trust);
  check_not_negative("LARS", "epsilon", options.epsilon);
}

Tensor LARS::apply(Update& update) const {
  const Tensor weight_norm = norm(update.weight);
  const Tensor step_norm = norm(update.gradient) + update.weight_decay * weight_norm;
  const Tensor ratio = options_.trust * weight_norm / (step_norm + options_.epsilon);
  const Tensor rate = update.learning_rate * trusted(ratio, weight_norm, step_norm);
  Tensor step = rate * update.decayed_gradient();
  if (options_.momentum != 0) {
    step = accelerate(update, options_.momentum, step);
  }
  return update.weight - step;
}

LAMB::LAMB(const LAMBOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_adam_options("LAMB", options);
}

Tensor LAMB::apply(Update& update) const {
  const Tensor step =
      adam_step(update, update.gradient, 1, options_) + update.weight_decay * update.weight;
  const Tensor weight_norm = norm(update.weight);
  const Tensor step_norm = norm(step);
  const Tensor ratio = trusted(weight_norm / step_norm, weight_norm, step_norm);
  return update.weight - update.learning_rate * ratio * step;
}

}  // namespace glueball::optim
