#pragma once

#include <cmath>

#include "glueball/base/checks.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/train/host_numbers.h"
#include "glueball/train/optimizer.h"

// What the optimizers that keep running averages have in common.

namespace glueball::optim {

/// Moves the state called `name` towards `value`, keeping the share `decay` of it, and returns it.
Tensor average(Update& update, std::string_view name, double decay, const Tensor& value);

/// The same for the square of `value`.
Tensor average_square(Update& update, std::string_view name, double decay, const Tensor& value);

/// Adds `direction` to the share `momentum` of the state "velocity", and returns the new velocity.
Tensor accelerate(Update& update, double momentum, const Tensor& direction);

/// The weight that such an average has given to its values so far, and not to its start at zero.
inline double filled_share(const Update& update, double decay) {
  return 1 - integer_power(decay, update.state.updates);
}

/// Checks the settings that Adam and its relatives have.
void check_adam_options(std::string_view who, const auto& options) {
  check_decay_rate(who, "beta1", options.beta1);
  check_decay_rate(who, "beta2", options.beta2);
  check_not_negative(who, "epsilon", options.epsilon);
}

/// Takes `gradient` into Adam's two averages, and returns Adam's step at the learning rate `rate`.
Tensor adam_step(Update& update, const Tensor& gradient, double rate, const auto& options) {
  const Tensor mean = average(update, "mean", options.beta1, gradient);
  const Tensor mean_square = average_square(update, "mean_square", options.beta2, gradient);
  // Both corrections for the averages' start at zero are moved into host numbers.
  const double root_share = std::sqrt(filled_share(update, options.beta2));
  const double scale = rate * root_share / filled_share(update, options.beta1);
  return scale * mean / (sqrt(mean_square) + options.epsilon * root_share);
}

}  // namespace glueball::optim
