#include "glueball/nn/sample_norms.h"

#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/nn/layer_support.h"
#include "glueball/ops/sample_norms.h"

namespace glueball::nn {
namespace {

Dims checked_sizes(std::string_view name, const Dims& sizes, const Dims& axes) {
  if (sizes.empty()) {
    return Dims(axes.size(), unknown_size);
  }
  return window_sizes(fmt::format("{}: in_channels", name), sizes, static_cast<int>(axes.size()));
}

LayerNormOptions along_channels(const ChannelNormOptions& options) {
  return {.axis = 1,
          .epsilon = options.epsilon,
          .scale = options.scale,
          .center = options.center,
          .in_channels = options.in_channels ? PerAxis(*options.in_channels) : PerAxis(),
          .dtype = options.dtype,
          .params = options.params};
}

const ChannelNormOptions& checked_groups(std::int64_t groups, const ChannelNormOptions& options) {
  if (options.in_channels.value_or(0) % positive("GroupNorm: groups", groups) != 0) {
    fail("GroupNorm: cannot cut {} channels into {} equal groups", options.in_channels.value_or(0),
         groups);
  }
  return options;
}

std::string axis_setting(const Dims& axes) { return axes == Dims{-1} ? "" : setting("axis", axes); }

}  // namespace

SampleNorm::SampleNorm(std::string_view name, const LayerNormOptions& options)
    : Block(options.params),
      axes_(options.axis.values.empty() ? Dims{-1} : options.axis.values),
      sizes_(checked_sizes(name, options.in_channels.values, axes_)),
      epsilon_(check_not_negative(name, "epsilon", options.epsilon)),
      gamma(options.scale ? params().create("gamma", sizes_,
                                            {.init = init::Constant(1), .dtype = options.dtype})
                          : Parameter()),
      beta(options.center ? params().create("beta", sizes_,
                                            {.init = init::Constant(0), .dtype = options.dtype})
                          : Parameter()) {}

std::string SampleNorm::settings() const {
  return fmt::format("epsilon={}{}{}", epsilon_, gamma.defined() ? "" : ", no scale",
                     beta.defined() ? "" : ", no center");
}

Tensor SampleNorm::forward(const Tensor& x) {
  Dims sizes;
  for (const std::int64_t axis : axes_) {
    if (axis < -x.rank() || axis >= x.rank()) {
      fail("{}: it needs an axis {}, but the input has shape {}", label(), axis, dims_of(x));
    }
    sizes.push_back(dims_of(x)[axis < 0 ? axis + x.rank() : axis]);
  }
  if (sizes_[0] != unknown_size && sizes != sizes_) {
    fail("{}: in_channels is {}, but the input of shape {} has {}", label(), sizes_, dims_of(x),
         sizes);
  }
  const auto value_of = [&](const Parameter& parameter) {
    if (!parameter.defined()) {
      return Tensor();
    }
    fit_to_input(*this, parameter, x, sizes);
    return parameter.data();
  };
  const Tensor scale = value_of(gamma);
  return normalize(x, scale, value_of(beta));
}

std::string LayerNorm::settings() const { return SampleNorm::settings() + axis_setting(axes()); }

Tensor LayerNorm::normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const {
  return layer_norm(x, scale, shift, {.axes = axes(), .epsilon = epsilon()});
}

RMSNorm::RMSNorm(const Options& options)
    : SampleNorm("RMSNorm", {.axis = options.axis,
                             .epsilon = options.epsilon,
                             .scale = options.scale,
                             .center = false,
                             .in_channels = options.in_channels,
                             .dtype = options.dtype,
                             .params = options.params}) {}

std::string RMSNorm::settings() const {
  return fmt::format("epsilon={}{}{}", epsilon(), gamma.defined() ? "" : ", no scale",
                     axis_setting(axes()));
}

Tensor RMSNorm::normalize(const Tensor& x, const Tensor& scale, const Tensor& /*shift*/) const {
  return rms_norm(x, scale, {.axes = axes(), .epsilon = epsilon()});
}

GroupNorm::GroupNorm(std::int64_t groups, const Options& options)
    : SampleNorm("GroupNorm", along_channels(checked_groups(groups, options))), groups_(groups) {}

std::string GroupNorm::settings() const {
  return fmt::format("groups={}, {}", groups_, SampleNorm::settings());
}

Tensor GroupNorm::normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const {
  return group_norm(x, groups_, scale, shift, epsilon());
}

InstanceNorm::InstanceNorm(const Options& options)
    : SampleNorm("InstanceNorm", along_channels(options)) {}

Tensor InstanceNorm::normalize(const Tensor& x, const Tensor& scale, const Tensor& shift) const {
  return instance_norm(x, scale, shift, epsilon());
}

}  // namespace glueball::nn
