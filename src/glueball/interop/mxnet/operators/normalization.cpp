#include "glueball/ops/normalization.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/padding.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/sample_norms.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

/// Gives every operand after the data one value for each position on `axis` of that.
std::function<void(ShapeInference&)> one_for_each_on(std::int64_t axis) {
  return [axis](ShapeInference& shapes) {
    for (int i = 1; i < shapes.operand_count(); ++i) {
      shapes.require(operand(i), {data_size(shapes, axis)});
    }
  };
}

Input per_channel(std::string name, double value, ParameterKind kind) {
  return {std::move(name), {.init = init::Constant(value), .kind = kind, .full_precision = true}};
}

/// All but the data and the first output stay float32 beside 16-bit data.
void batch_norm_types(TypeInference& types) {
  types.same({operand(0), output(0)});
  types.same({operand(1), operand(2), operand(3), operand(4), output(1), output(2)});
  if (const std::optional<DType> data = types.get(operand(0))) {
    types.require(operand(1), compute_dtype(*data));
  } else if (types.get(operand(1)) == DType::float64) {
    types.require(operand(0), DType::float64);
  }
}

struct BatchNorm {
  explicit BatchNorm(Op& op)
      : axis(op.integer("axis", 1)),
        epsilon(op.real("eps", 1e-3)),
        momentum(op.real("momentum", 0.9)),
        scales(!op.flag("fix_gamma", true)),
        is_frozen(op.flag("use_global_stats", false)),
        rectifies(op.name.ends_with("ReLU")),
        shows_moments(op.flag("output_mean_var", false)),
        shows_variance(op.name == "BatchNorm_v1" || op.name == "_contrib_SyncBatchNorm") {}

  Outputs operator()(const Call& x) const {
    // The new first axis gives a vector, too, an axis 1 for its channels.
    const int place = normalize_axis("axis", axis, x[0].rank()) + 1;
    const Tensor data = axis == 1 ? x[0] : swapaxes(expand_dims(x[0], 0), place, 1);
    const bool learns = autograd::is_training() && !is_frozen;
    const Moments moments = learns ? channel_moments(data) : Moments{x[3], x[4]};
    Tensor y =
        batch_norm(data, moments.mean, moments.variance, scales ? x[1] : Tensor(), x[2], epsilon);
    if (learns) {
      x.invocation().update(3, momentum * x[3] + (1 - momentum) * detach(moments.mean));
      x.invocation().update(4, momentum * x[4] + (1 - momentum) * detach(moments.variance));
    }
    y = axis == 1 ? y : squeeze(swapaxes(y, place, 1), {0});
    y = rectifies ? relu(y) : y;
    if (!shows_moments) {
      return y;
    }
    const Tensor variance = detach(moments.variance);
    return {y, detach(moments.mean), shows_variance ? variance : 1 / sqrt(variance + epsilon)};
  }

  std::int64_t axis;
  double epsilon;
  double momentum;
  bool scales;
  bool is_frozen;
  bool rectifies;
  bool shows_moments;
  /// Otherwise the output called "var" is the inverse of the standard deviation.
  bool shows_variance;
};

void batch_norm_row(Op& op) {
  const BatchNorm norm(op);
  op.ignore({"ndev", "key", "min_calib_range", "max_calib_range"});
  op.inputs = {"data", per_channel("gamma", 1, ParameterKind::weight),
               per_channel("beta", 0, ParameterKind::weight),
               per_channel("moving_mean", 0, ParameterKind::state),
               per_channel("moving_var", 1, ParameterKind::state)};
  if (norm.shows_moments) {
    op.outputs = {"output", "mean", "var"};
  }
  op.types = batch_norm_types;
  op.shapes = one_for_each_on(norm.axis);
  op.run = norm;
}

/// Declares gamma and beta, and returns whether the statistics are outputs too.
bool affine(Op& op) {
  op.inputs = {"data", filled_input("gamma", 1), filled_input("beta", 0)};
  const bool shows_moments = op.flag("output_mean_var", false);
  if (shows_moments) {
    op.outputs = {"output", "mean", "std"};
  }
  return shows_moments;
}

/// `y`, and the mean and the standard deviation of `x` along `axis`, which have no gradient.
Outputs with_moments(const Tensor& y, const Tensor& x, std::int64_t axis, bool keepdims,
                     double epsilon) {
  const Tensor data = widen(detach(x));
  return {y, narrow(mean(data, axis, {.keepdims = keepdims}), x.dtype()),
          narrow(sqrt(var(data, axis, {.keepdims = keepdims}) + epsilon), x.dtype())};
}

void layer_norm_row(Op& op) {
  const std::int64_t axis = op.integer("axis", -1);
  const double epsilon = op.real("eps", 1e-5);
  op.shapes = one_for_each_on(axis);
  op.run = [=, shows_moments = affine(op)](const Call& x) {
    const Tensor y = layer_norm(x[0], x[1], x[2], {.axes = {axis}, .epsilon = epsilon});
    return shows_moments ? with_moments(y, x[0], axis, /*keepdims=*/true, epsilon) : y;
  };
}

void instance_norm_row(Op& op) {
  const double epsilon = op.real("eps", 1e-3);
  op.inputs = {"data", filled_input("gamma", 1), filled_input("beta", 0)};
  op.shapes = one_for_each_on(1);
  op.run = [=](const Call& x) { return instance_norm(x[0], x[1], x[2], epsilon); };
}

// Gamma and beta were for each group until some time into MXNet 2, and then for each channel.
void group_norm_row(Op& op) {
  constexpr int version_2 = 20000;
  const std::int64_t groups = op.has("num_groups") ? count_attribute(op, "num_groups") : 1;
  const double epsilon = op.real("eps", 1e-5);
  op.shapes = [=, by_channel = op.context.version >= version_2](ShapeInference& shapes) {
    for (const int i : {1, 2}) {
      if (!symbol::is_complete(shapes.get(operand(i)))) {
        shapes.require(operand(i), {by_channel ? data_size(shapes, 1) : groups});
      }
    }
  };
  op.run = [=, shows_moments = affine(op)](const Call& x) {
    const auto spread = [&](const Tensor& values) {
      return values.size() == groups ? repeat(values, x[0].size(1) / groups) : values;
    };
    const Tensor y = group_norm(x[0], groups, spread(x[1]), spread(x[2]), epsilon);
    return shows_moments ? with_moments(y, reshape(x[0], {x[0].size(0), groups, -1}), -1,
                                        /*keepdims=*/false, epsilon)
                         : y;
  };
}

void l2_normalization(Op& op) {
  const std::string_view mode = op.choice("mode", {"instance", "channel", "spatial"});
  const double epsilon = op.real("eps", 1e-10);
  op.run = [=](const Call& x) {
    Dims axes = {mode == "spatial" ? 2 : 1};
    while (mode != "channel" && axes.back() + 1 < x[0].rank()) {
      axes.push_back(axes.back() + 1);
    }
    const Tensor data = widen(x[0]);
    return narrow(data / sqrt(sum(square(data), axes, {.keepdims = true}) + epsilon), x[0].dtype());
  };
}

void local_response_norm(Op& op) {
  constexpr std::int64_t widest = 1023;  // Each tap is a step of its own.
  const std::int64_t taps = count_attribute(op, "nsize");
  op.check(taps % 2 == 1 && taps <= widest, "nsize", fmt::format("odd, and at most {}", widest));
  const double alpha = op.real("alpha", 1e-4) / static_cast<double>(taps);
  const double beta = op.real("beta", 0.75);
  const double offset = op.real("knorm", 2);
  op.run = [=](const Call& x) {
    const Tensor data = widen(x[0]);
    const Size channels = data.size(1);
    std::vector<PadWidth> widths(data.rank());
    widths[1] = {taps / 2, taps / 2};
    const Tensor squares = pad(square(data), widths);
    Tensor total = squares[{Slice(), Slice(0, channels)}];
    for (std::int64_t tap = 1; tap < taps; ++tap) {
      total = total + squares[{Slice(), Slice(tap, channels + tap)}];
    }
    return narrow(data * pow(offset + alpha * total, -beta), x[0].dtype());
  };
}

}  // namespace

Rows normalization_rows() {
  return {
      {"BatchNorm BatchNorm_v1 CuDNNBatchNorm _npx_batch_norm _npx_sync_batch_norm "
       "_contrib_SyncBatchNorm "
       "_contrib_BatchNormWithReLU",
       batch_norm_row},
      {"LayerNorm _npx_layer_norm", layer_norm_row},
      {"InstanceNorm _npx_instance_norm", instance_norm_row},
      {"GroupNorm _npx_group_norm", group_norm_row},
      {"L2Normalization", l2_normalization},
      {"LRN", local_response_norm},
  };
}

}  // namespace glueball::mxnet
