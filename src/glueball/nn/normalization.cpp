#include "glueball/nn/normalization.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/normalization.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {
namespace {

const BatchNormOptions& checked(const BatchNormOptions& options) {
  if (!(options.momentum >= 0 && options.momentum <= 1)) {
    fail("BatchNorm: momentum must be from 0 to 1, but is {}", options.momentum);
  }
  check_not_negative("BatchNorm", "epsilon", options.epsilon);
  return options;
}

Parameter per_channel(const Path& params, std::string_view name, ParameterKind kind, double value,
                      const BatchNormOptions& options) {
  return params.create(name, {positive_or_unknown("BatchNorm: in_channels", options.in_channels)},
                       {.init = init::Constant(value),
                        .dtype = options.dtype,
                        .kind = kind,
                        .full_precision = true});
}

Tensor data_if_defined(const Parameter& parameter) {
  return parameter.defined() ? parameter.data() : Tensor();
}

}  // namespace

BatchNorm::BatchNorm(const Options& options)
    : Block(checked(options).params),
      momentum_(options.momentum),
      epsilon_(options.epsilon),
      use_global_stats_(options.use_global_stats),
      gamma(options.scale ? per_channel(params(), "gamma", ParameterKind::weight, 1, options)
                          : Parameter()),
      beta(options.center ? per_channel(params(), "beta", ParameterKind::weight, 0, options)
                          : Parameter()),
      running_mean(per_channel(params(), "running_mean", ParameterKind::state, 0, options)),
      running_var(per_channel(params(), "running_var", ParameterKind::state, 1, options)) {}

std::string BatchNorm::settings() const {
  return fmt::format("momentum={}, epsilon={}{}{}{}", momentum_, epsilon_,
                     gamma.defined() ? "" : ", no scale", beta.defined() ? "" : ", no center",
                     use_global_stats_ ? ", use_global_stats" : "");
}

Tensor BatchNorm::forward(const Tensor& x) {
  if (x.rank() < 2) {
    fail("{}: it takes (batch, channels, ...), but the input has shape {}", label(), dims_of(x));
  }
  for (const Parameter* parameter : {&gamma, &beta, &running_mean, &running_var}) {
    if (parameter->defined()) {
      fit_to_input(*this, *parameter, x, {dims_of(x)[1]});
    }
  }
  const Tensor scale = data_if_defined(gamma);
  const Tensor shift = data_if_defined(beta);
  if (!autograd::is_training() || use_global_stats_) {
    const Tensor mean = running_mean.data();
    return batch_norm(x, mean, running_var.data(), scale, shift, epsilon_);
  }
  if (const Shape shape = x.shape(); std::find(shape.begin(), shape.end(), 0) != shape.end()) {
    fail("{}: the training input, of shape {}, is empty and has no statistics", label(),
         dims_of(x));
  }
  const Moments batch = channel_moments(x);
  Tensor normalized = batch_norm(x, batch.mean, batch.variance, scale, shift, epsilon_);
  blend_into(running_mean, batch.mean);
  blend_into(running_var, batch.variance);
  return normalized;
}

void BatchNorm::blend_into(const Parameter& running, const Tensor& batch) const {
  const Tensor kept = momentum_ * running.data();
  running.update_state(kept + (1 - momentum_) * detach(batch));
}

}  // namespace glueball::nn
