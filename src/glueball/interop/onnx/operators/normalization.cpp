
#include "glueball/ops/normalization.h"

#include "glueball/autograd/modes.h"
#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/math.h"
#include "glueball/ops/pooling.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/sample_norms.h"
#include "glueball/ops/size_checks.h"

namespace glueball::onnx {
namespace {

double read_epsilon(Op& op) { return op.real("epsilon", 1e-5F); }

/// Our statistics are float32, or float64 for such data.
void read_stash_type(Op& op) {
  if (op.dtype("stash_type", DType::float32) != DType::float32) {
    op.refuse("stash_type");
  }
}

void batch_norm_row(Op& op) {
  op.takes(5);
  op.state({3, 4});
  const double epsilon = read_epsilon(op);
  const double momentum = op.real("momentum", 0.9F);
  if (op.opset < 9 && !op.flag("spatial", true)) {
    op.refuse("spatial");
  }
  // Before opset 14 it was the further outputs that asked for training.
  if (!op.flag("training_mode", op.opset < 14 && op.output_count() > 1)) {
    op.run = [=](const Call& x) { return batch_norm(x[0], x[3], x[4], x[1], x[2], epsilon); };
    return;
  }
  op.outputs = 3;
  op.varies = true;
  op.run = [=](const Call& x) -> Outputs {
    const Moments moments = channel_moments(x[0]);
    const auto advance = [&](int operand, const Tensor& now) {
      const Tensor& old = x[operand];
      Tensor next = in_dtype(old * momentum + detach(now) * (1 - momentum), old.dtype());
      if (autograd::is_training()) {
        x.invocation().update(operand, next);
      }
      return next;
    };
    return {batch_norm(x[0], moments.mean, moments.variance, x[1], x[2], epsilon),
            advance(3, moments.mean), advance(4, moments.variance)};
  };
}

void instance_norm_row(Op& op) {
  op.takes(3);
  op.run = [epsilon = read_epsilon(op)](const Call& x) {
    return instance_norm(x[0], x[1], x[2], epsilon);
  };
}

void group_norm_row(Op& op) {
  op.takes(3);
  read_stash_type(op);
  const std::int64_t groups = read_count(op, "num_groups");
  op.run = [=, epsilon = read_epsilon(op), by_group = op.opset < 21](const Call& x) {
    // The first version had one scale and one bias for each group.
    const auto by_channel = [&](const Tensor& values) {
      return by_group
                 ? flatten(broadcast_to(expand_dims(values, -1), {groups, x[0].size(1) / groups}))
                 : values;
    };
    return group_norm(x[0], groups, by_channel(x[1]), by_channel(x[2]), epsilon);
  };
}

/// The attributes of the norms over the last axes.
struct TrailingNorm {
  explicit TrailingNorm(Op& op) : axis(op.axis("axis", -1)), epsilon(read_epsilon(op)) {
    read_stash_type(op);
  }

  NormOptions options(const Tensor& x) const {
    return {.axes = axis_range(normalize_axis("axis", axis, x.rank()) - x.rank(), 0),
            .epsilon = epsilon};
  }

  int axis;
  double epsilon;
};

/// Whether `factor` is absent or has just the normalised axes, as our norms take it.
bool fits_norm(const Tensor& factor, const Tensor& x, const NormOptions& options) {
  if (!factor.defined()) {
    return true;
  }
  const Dims dims = untraced_dims(x.shape());
  return factor.dtype() == x.dtype() &&
         untraced_dims(factor.shape()) == Dims(dims.end() - options.axes.size(), dims.end());
}

void layer_norm_row(Op& op) {
  op.takes(2, 3);
  op.outputs = 3;
  op.run = [norm = TrailingNorm(op),
            shows_moments = op.output_count() > 1](const Call& x) -> Outputs {
    const NormOptions options = norm.options(x[0]);
    Tensor y;
    if (fits_norm(x[1], x[0], options) && fits_norm(x[2], x[0], options)) {
      y = layer_norm(x[0], x[1], x[2], options);
    } else {
      y = layer_norm(x[0], {}, {}, options) * x[1];
      y = in_dtype(x.has(2) ? y + x[2] : y, x[0].dtype());
    }
    if (!shows_moments) {
      return y;
    }
    const Tensor data = in_dtype(x[0], x.actual(DType::float32));
    return {y, mean(data, options.axes, {.keepdims = true}),
            reciprocal(sqrt(var(data, options.axes, {.keepdims = true}) + norm.epsilon))};
  };
}

void rms_norm_row(Op& op) {
  op.takes(2);
  op.run = [norm = TrailingNorm(op)](const Call& x) {
    const NormOptions options = norm.options(x[0]);
    return fits_norm(x[1], x[0], options)
               ? rms_norm(x[0], x[1], options)
               : in_dtype(rms_norm(x[0], {}, options), x[1].dtype()) * x[1];
  };
}

void lp_norm_row(Op& op) {
  const std::int64_t p = op.integer("p", 2);
  op.check(p == 1 || p == 2, "p", "1 or 2");
  op.run = [=, axis = op.axis("axis", -1)](const Call& x) {
    const Tensor wide = widen(x[0]);
    const Tensor norm = root_of(sum(magnitude_power(wide, p), axis, {.keepdims = true}), p);
    return narrow(wide / where(norm == 0, 1, norm), x[0].dtype());
  };
}

void mean_variance_row(Op& op) {
  const Dims given = op.integers("axes", {0, 2, 3});
  op.run = [=, epsilon = op.real("epsilon", 1e-9F)](const Call& x) {
    const Dims axes = axes_or_all(given, x[0]);
    const Tensor wide = widen(x[0]);
    const Tensor centred = wide - mean(wide, axes, {.keepdims = true});
    const Tensor deviation = root_of(mean(square(centred), axes, {.keepdims = true}), 2);
    return narrow(centred / (deviation + epsilon), x[0].dtype());
  };
}

void lrn_row(Op& op) {
  const std::int64_t size = read_count(op, "size");
  const double alpha = op.real("alpha", 1e-4F);
  const double beta = op.real("beta", 0.75);
  const double bias = op.real("bias", 1);
  const PoolOptions window = {.size = {size}, .stride = {1}, .padding = {(size - 1) / 2, size / 2}};
  op.run = [=](const Call& x) {
    expect_least_rank("X", x[0], 2);
    const Tensor wide = swapaxes(widen(x[0]), 1, -1);
    const Tensor rows =
        reshape(square(wide), {size_between(wide, 0, wide.rank() - 1), 1, wide.size(-1)});
    const Tensor means = reshape(average_pool(rows, window), wide.shape());
    return narrow(swapaxes(wide * pow(means * alpha + bias, -beta), 1, -1), x[0].dtype());
  };
}

}  // namespace

Rows normalization_rows() {
  return {
      {"BatchNormalization", 7, batch_norm_row},
      {"GroupNormalization", 18, group_norm_row},
      {"InstanceNormalization", 6, instance_norm_row},
      {"LRN", 1, lrn_row},
      {"LayerNormalization", 17, layer_norm_row},
      {"LpNormalization", 1, lp_norm_row},
      {"MeanVarianceNormalization", 9, mean_variance_row},
      {"RMSNormalization", 23, rms_norm_row},
  };
}

}  // namespace glueball::onnx
