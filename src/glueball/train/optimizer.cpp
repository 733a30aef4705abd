#include "glueball/train/optimizer.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"

namespace glueball::optim {
namespace {

double non_negative(std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    fail("{} must be finite and not negative, but is {}", name, value);
  }
  return value;
}

double decay_rate(std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) {
    fail("{} must be at least 0 and less than 1, but is {}", name, value);
  }
  return value;
}

// Unlike `std::pow`, repeated squaring rounds the same way on every platform.
double power(double base, std::int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    result *= exponent % 2 == 1 ? base : 1;
  }
  return result;
}

}  // namespace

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
    : learning_rate_(std::move(learning_rate)),
      weight_decay_(non_negative("optimizer: weight_decay", weight_decay)) {}

SGD::SGD(const SGDOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay),
      momentum_(decay_rate("SGD: momentum", options.momentum)) {}

Tensor SGD::apply(Update& update) const {
  Tensor direction = update.decayed_gradient();
  if (momentum_ != 0) {
    Tensor& velocity = update["velocity"];
    velocity = momentum_ * velocity + direction;
    direction = velocity;
  }
  return update.weight - update.learning_rate * direction;
}

Adam::Adam(const AdamOptions& options)
    : Optimizer(options.learning_rate, options.weight_decay),
      beta1_(decay_rate("Adam: beta1", options.beta1)),
      beta2_(decay_rate("Adam: beta2", options.beta2)),
      epsilon_(non_negative("Adam: epsilon", options.epsilon)) {}

Tensor Adam::apply(Update& update) const {
  const Tensor gradient = update.decayed_gradient();
  Tensor& mean = update["mean"];
  Tensor& mean_square = update["mean_square"];
  mean = beta1_ * mean + (1 - beta1_) * gradient;
  mean_square = beta2_ * mean_square + (1 - beta2_) * square(gradient);

  // Both corrections for the averages' start at zero are moved into host numbers.
  const double root_correction = std::sqrt(1 - power(beta2_, update.state.updates));
  const double rate =
      update.learning_rate * root_correction / (1 - power(beta1_, update.state.updates));
  return update.weight - rate * mean / (sqrt(mean_square) + epsilon_ * root_correction);
}

}  // namespace glueball::optim
