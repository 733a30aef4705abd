#include "glueball/train/adaptive.h"

#include <limits>

#include "glueball/base/checks.h"
#include "glueball/train/averages.h"

namespace glueball::optim {

Adamax::Adamax(const AdamaxOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_adam_options("Adamax", options);
}

Tensor Adamax::apply(Update& update) const {
  const Tensor gradient = update.decayed_gradient();
  const Tensor mean = average(update, "mean", options_.beta1, gradient);
  Tensor& peak = update["peak"];
  peak = maximum(options_.beta2 * peak, abs(gradient) + options_.epsilon);
  return update.weight - update.learning_rate / filled_share(update, options_.beta1) * mean / peak;
}

Nadam::Nadam(const NadamOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay),
      options_(options),
      approach_(portable_pow(0.96, options.momentum_decay)) {
  check_adam_options("Nadam", options);
  check_not_negative("Nadam", "momentum_decay", options.momentum_decay);
}

Tensor Nadam::apply(Update& update) const {
  const auto momentum = [&](std::int64_t count) {
    return options_.beta1 * (1 - integer_power(approach_, count) / 2);
  };
  // The product of all momenta so far is only ever taken from 1. Within some 60 updates it is too
  // small for that to show, so it is cheaper to recompute than to keep as state.
  constexpr double negligible = std::numeric_limits<double>::epsilon() / 4;
  const std::int64_t updates = update.state.updates;
  double product = 1;
  for (std::int64_t count = 1; count <= updates && product > negligible; ++count) {
    product *= momentum(count);
  }
  const double next = momentum(updates + 1);
  const double gradient_rate = update.learning_rate * (1 - momentum(updates)) / (1 - product);
  const double mean_rate = update.learning_rate * next / (1 - product * next);

  const Tensor gradient = update.decayed_gradient();
  const Tensor mean = average(update, "mean", options_.beta1, gradient);
  const Tensor mean_square = average_square(update, "mean_square", options_.beta2, gradient);
  const Tensor spread = sqrt(mean_square / filled_share(update, options_.beta2)) + options_.epsilon;
  return update.weight - (gradient_rate * gradient + mean_rate * mean) / spread;
}

RMSProp::RMSProp(const RMSPropOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_decay_rate("RMSProp", "rho", options.rho);
  check_not_negative("RMSProp", "epsilon", options.epsilon);
  check_decay_rate("RMSProp", "momentum", options.momentum);
}

Tensor RMSProp::apply(Update& update) const {
  const Tensor gradient = update.decayed_gradient();
  Tensor variance = average_square(update, "mean_square", options_.rho, gradient);
  if (options_.centered) {
    // Under a steady gradient, rounding can take the difference below 0.
    variance = maximum(variance - square(average(update, "mean", options_.rho, gradient)), 0);
  }
  const Tensor spread = options_.epsilon_in_root ? sqrt(variance + options_.epsilon)
                                                 : sqrt(variance) + options_.epsilon;
  Tensor direction = gradient / spread;
  if (options_.momentum != 0) {
    direction = accelerate(update, options_.momentum, direction);
  }
  return update.weight - update.learning_rate * direction;
}

AdaGrad::AdaGrad(const AdaGradOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_not_negative("AdaGrad", "epsilon", options.epsilon);
}

Tensor AdaGrad::apply(Update& update) const {
  const Tensor gradient = update.decayed_gradient();
  const Tensor& sum_square = update["sum_square"] += square(gradient);
  return update.weight - update.learning_rate * gradient / (sqrt(sum_square) + options_.epsilon);
}

AdaDelta::AdaDelta(const AdaDeltaOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_decay_rate("AdaDelta", "rho", options.rho);
  check_positive("AdaDelta", "epsilon", options.epsilon);  // It is the size of the first step.
}

Tensor AdaDelta::apply(Update& update) const {
  const Tensor gradient = update.decayed_gradient();
  const Tensor mean_square = average_square(update, "mean_square", options_.rho, gradient);
  const Tensor recent_steps = update["mean_square_step"] + options_.epsilon;
  const Tensor step = sqrt(recent_steps / (mean_square + options_.epsilon)) * gradient;
  average_square(update, "mean_square_step", options_.rho, step);
  return update.weight - update.learning_rate * step;
}

Ftrl::Ftrl(const FtrlOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay), options_(options) {
  check_not_negative("Ftrl", "beta", options.beta);
  check_not_negative("Ftrl", "l1", options.l1);
}

Tensor Ftrl::apply(Update& update) const {
  const double rate = update.learning_rate;
  if (rate == 0) {
    return update.weight;  // The rule divides by the rate.
  }
  Tensor& linear = update["linear"];
  Tensor& sum_square = update["sum_square"];
  const Tensor old_root = sqrt(sum_square);
  sum_square += square(update.gradient);
  const Tensor root = sqrt(sum_square);
  linear += update.gradient - (root - old_root) / rate * update.weight;
  const Tensor curvature = (options_.beta + root) / rate + update.weight_decay;
  return where(abs(linear) <= options_.l1, 0, (sign(linear) * options_.l1 - linear) / curvature);
}

}  // namespace glueball::optim
