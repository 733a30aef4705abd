
#include "glueball/ops/activation.h"

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/math.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/softmax.h"

namespace glueball::onnx {
namespace {

void leaky_relu_row(Op& op) {
  op.run = [alpha = op.real("alpha", 0.01F)](const Call& x) { return leaky_relu(x[0], alpha); };
}

void prelu_row(Op& op) {
  op.takes(2);
  op.run = [](const Call& x) {
    return is_floating(x[0].dtype()) ? leaky_relu(x[0], x[1]) : where(x[0] < 0, x[0] * x[1], x[0]);
  };
}

void elu_row(Op& op) {
  op.run = [alpha = op.real("alpha", 1)](const Call& x) { return elu(x[0], alpha); };
}

void selu_row(Op& op) {
  const double alpha = op.real("alpha", 1.67326319217681884765625);
  const double gamma = op.real("gamma", 1.05070102214813232421875);
  op.run = [=](const Call& x) { return narrow(elu(widen(x[0]), alpha) * gamma, x[0].dtype()); };
}

void celu_row(Op& op) {
  const double alpha = op.real("alpha", 1);
  op.check(alpha != 0, "alpha", "other than 0");
  op.run = [=](const Call& x) {
    const Tensor wide = widen(x[0]);
    const Tensor is_positive = wide > 0;
    const Tensor below = expm1(where(is_positive, 0, wide) / alpha) * alpha;
    return narrow(where(is_positive, wide, below), x[0].dtype());
  };
}

void thresholded_relu_row(Op& op) {
  op.run = [alpha = op.real("alpha", 1)](const Call& x) { return where(x[0] > alpha, x[0], 0); };
}

void hard_sigmoid_row(Op& op) {
  const double alpha = op.real("alpha", 0.2F);
  const double beta = op.real("beta", 0.5);
  if (alpha == static_cast<float>(1.0 / 6) && beta == 0.5) {
    define_unary(op, hard_sigmoid);
    return;
  }
  op.run = [=](const Call& x) {
    return narrow(clip(widen(x[0]) * alpha + beta, 0, 1), x[0].dtype());
  };
}

void shrink_row(Op& op) {
  const double bias = op.real("bias", 0);
  const double bound = op.real("lambd", 0.5);
  op.run = [=](const Call& x) {
    const Tensor above = where(x[0] > bound, x[0] - bias, 0);
    return in_dtype(where(x[0] < -bound, x[0] + bias, above), x[0].dtype());
  };
}

Unary read_gelu(Op& op) {
  return op.choice("approximate", {"none", "tanh"}) == "tanh" ? gelu_tanh : gelu;
}

void geglu_row(Op& op) {
  op.takes(2);
  op.run = [gate = read_gelu(op)](const Call& x) {
    return narrow(gate(widen(x[0])) * x[1], x[0].dtype());
  };
}

/// The result is at least float32.
Tensor swish(const Tensor& x, double alpha) {
  const Tensor wide = widen(x);
  return alpha == 1 ? silu(wide) : wide * sigmoid(wide * alpha);
}

void swish_row(Op& op) {
  const double alpha = op.real("alpha", 1);
  op.run = [=](const Call& x) { return narrow(swish(x[0], alpha), x[0].dtype()); };
}

void swiglu_row(Op& op) {
  op.takes(2);
  const double alpha = op.real("alpha", 1);
  op.run = [=](const Call& x) { return narrow(swish(x[0], alpha) * x[1], x[0].dtype()); };
}

Tensor hardmax(const Tensor& x, int axis) {
  const int along = normalize_axis("axis", axis, x.rank());
  Shape column(Dims(x.rank() - along, 1));
  column[0] = x.size(along);
  const Tensor places = reshape(arange(x.size(along)), column);
  return astype(places == argmax(x, along, {.keepdims = true}), x.dtype());
}

/// Before opset 13 these work on all of the axes from `axis` on, as if those were one.
void define_along_axis(Op& op, Tensor (*function)(const Tensor&, int)) {
  const bool merges = op.opset < 13;
  const int axis = op.axis("axis", merges ? 1 : -1);
  op.run = [=](const Call& x) {
    if (!merges || normalize_axis("axis", axis, x[0].rank()) == x[0].rank() - 1) {
      return function(x[0], axis);
    }
    return reshape(function(flatten(x[0], axis), -1), x[0].shape());
  };
}

}  // namespace

Rows activation_rows() {
  return {
      {"Celu", 12, celu_row},
      {"Elu", 6, elu_row},
      {"GeGLU", 29, geglu_row},
      {"Gelu", 20, [](Op& op) { define_unary(op, read_gelu(op)); }},
      {"HardSigmoid", 6, hard_sigmoid_row},
      {"HardSwish", 14, unary<hard_swish>},
      {"Hardmax", 1, [](Op& op) { define_along_axis(op, hardmax); }},
      {"LeakyRelu", 6, leaky_relu_row},
      {"LogSoftmax", 1, [](Op& op) { define_along_axis(op, log_softmax); }},
      {"Mish", 18, unary<mish>},
      {"PRelu", 7, prelu_row},
      {"Relu", 6, unary<relu>},
      {"Selu", 6, selu_row},
      {"Shrink", 9, shrink_row},
      {"Sigmoid", 6, unary<sigmoid>},
      {"Softmax", 1, [](Op& op) { define_along_axis(op, softmax); }},
      {"Softplus", 1, unary<softplus>},
      {"Softsign", 1, unary<softsign>},
      {"SwiGLU", 28, swiglu_row},
      {"Swish", 24, swish_row},
      {"ThresholdedRelu", 10, thresholded_relu_row},
  };
}

}  // namespace glueball::onnx
