#include <cmath>

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/ctc.h"
#include "glueball/ops/cumulative.h"
#include "glueball/ops/gather.h"
#include "glueball/ops/imposed_gradient.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/reduction.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"
#include "glueball/ops/sorting.h"
#include "glueball/ops/unchanged.h"
#include "glueball/symbol/variable_support.h"

// A head returns a prediction. With its label it passes back the gradient of a loss that it never
// computes, and without one it is an ordinary operator.

namespace glueball::mxnet {
namespace {

/// Labels and lengths have the data's dtype in MXNet. Here they may be integers too.
void label_types(TypeInference& types) {
  types.same({operand(0), output()});
  if (const std::optional<DType> dtype = types.get(operand(0))) {
    for (int i = 1; i < types.operand_count(); ++i) {
      types.suggest(operand(i), *dtype);
    }
  }
}

/// A prediction may be given any label at all, as MXNet would not run without one.
bool needs_gradient(const Tensor& label) {
  return label.defined() && (autograd::is_recording() || engine::thread_state.tracer != nullptr);
}

/// What tells one head from another.
struct Head {
  std::function<Tensor(const Tensor& data)> predict = unchanged;
  /// The shape of a label that nobody gave one.
  std::function<Dims(const Dims& data)> label_shape;
  /// Both operands are off the tape, and the prediction is at least float32.
  std::function<Tensor(const Tensor& prediction, const Tensor& label)> gradient;
};

void define_head(Op& op, const Head& head) {
  const auto upstream = op.flag("out_grad", false) ? Upstream::multiplied : Upstream::ignored;
  op.inputs = {"data", optional_input("label")};
  op.types = label_types;
  op.shapes = [=](ShapeInference& shapes) {
    const std::optional<Dims> data = shapes.get(operand(0));
    if (symbol::is_complete(data) && !data->empty() && !shapes.get(operand(1))) {
      shapes.require(operand(1), head.label_shape(*data));
    }
  };
  op.run = [=](const Call& x) {
    Tensor prediction = head.predict(x[0]);
    if (!needs_gradient(x[1])) {
      return prediction;
    }
    const Tensor gradient = head.gradient(widen(detach(prediction)), detach(x[1]));
    return impose_gradient(prediction, x[0], narrow(gradient, x[0].dtype()), upstream);
  };
}

/// `label` under `shape`, for `prediction`.
Tensor label_as(const Tensor& label, const Shape& shape, const Tensor& prediction) {
  try {
    return reshape(label, shape);
  } catch (const ValueError&) {
    fail("a label of shape {} does not fit data of shape {}", label.shape(), prediction.shape());
  }
}

/// How many of `conditions` hold, but at least 1.
Tensor count_of(const Tensor& conditions, DType dtype) {
  return astype(maximum(sum(conditions), 1), dtype);
}

struct SoftmaxOutput {
  explicit SoftmaxOutput(Op& op)
      : by_channel(op.flag("multi_output", false)),
        by_last_axis(op.flag("preserve_shape", false)),
        ignores(op.flag("use_ignore", false)),
        ignored(op.real("ignore_label", -1)),
        scale(op.real("grad_scale", 1)),
        smoothing(op.real("smooth_alpha", 0)),
        normalization(op.choice("normalization", {"null", "batch", "valid"})) {}

  Tensor predict(const Tensor& x) const {
    if (by_channel || by_last_axis || x.rank() == 2) {
      return softmax(x, by_channel ? 1 : -1);
    }
    return reshape(softmax(reshape(x, {x.size(0), -1})), x.shape());
  }

  Dims label_shape(const Dims& data) const {
    if (by_channel && data.size() >= 2) {
      return {data[0], product({data.begin() + 2, data.end()})};
    }
    return {data.begin(), data.end() - (data.size() > 1 ? 1 : 0)};
  }

  /// (rows, classes, positions).
  Tensor by_class(const Tensor& y) const {
    if (by_channel) {
      return reshape(y, {y.size(0), y.size(1), -1});
    }
    return reshape(y, by_last_axis ? Shape{-1, y.size(-1), 1} : Shape{y.size(0), -1, 1});
  }

  Tensor gradient(const Tensor& y, const Tensor& label) const {
    if (label.rank() == y.rank() && label.size(-1) == y.size(-1) && label.shape() == y.shape()) {
      return scale * (y - astype(label, y.dtype()));
    }
    const Tensor p = by_class(y);
    const Tensor ids = astype(label_as(label, {p.size(0), 1, p.size(2)}, y), DType::int64);
    const Tensor is_true = ids == expand_dims(arange(p.size(1)), 1);
    const double spread = by_channel ? 0 : smoothing;
    Tensor error =
        where(is_true, p - (1 - spread), p - full({}, spread, p.dtype()) / (p.size(1) - 1));
    const Tensor counts = ids != std::trunc(ignored);
    error = scale * (ignores ? where(counts, error, 0) : error);
    if (normalization == "valid") {
      return reshape(error / count_of(counts, p.dtype()), y.shape());
    }
    return reshape(error / (normalization == "batch" ? p.size(0) * p.size(2) : p.size(2)),
                   y.shape());
  }

  bool by_channel;
  bool by_last_axis;
  bool ignores;
  double ignored;
  double scale;
  double smoothing;
  std::string_view normalization;
};

void softmax_output(Op& op) {
  const SoftmaxOutput head(op);
  define_head(op, {std::bind_front(&SoftmaxOutput::predict, head),
                   std::bind_front(&SoftmaxOutput::label_shape, head),
                   std::bind_front(&SoftmaxOutput::gradient, head)});
}

void regression_output(Op& op) {
  const double scale = op.real("grad_scale", 1);
  const bool is_absolute = op.name == "MAERegressionOutput";
  Head head;
  if (op.name == "LogisticRegressionOutput") {
    head.predict = sigmoid;
  }
  head.label_shape = [](const Dims& data) {
    return data.size() == 2 && data[1] == 1 ? Dims{data[0]} : data;
  };
  head.gradient = [=](const Tensor& y, const Tensor& label) {
    const Tensor error = y - astype(label_as(label, y.shape(), y), y.dtype());
    return scale * (is_absolute ? sign(error) : error) / (y.size() / y.size(0));
  };
  define_head(op, head);
}

void svm_output(Op& op) {
  const double margin = op.real("margin", 1);
  const double weight = op.real("regularization_coefficient", 1);
  const bool is_linear = op.flag("use_linear", false);
  Head head;
  head.label_shape = [](const Dims& data) { return Dims(data.begin(), data.end() - 1); };
  head.gradient = [=](const Tensor& y, const Tensor& label) {
    const Tensor scores = reshape(y, {-1, y.size(-1)});
    const Tensor ids = astype(label_as(label, {scores.size(0), 1}, y), DType::int64);
    const Tensor side = astype(where(ids == arange(y.size(-1)), 1, -1), y.dtype());
    const Tensor hinge = relu(margin - side * scores);
    return reshape(-weight * side * (is_linear ? sign(hinge) : 2 * hinge), y.shape());
  };
  define_head(op, head);
}

void make_loss(Op& op) {
  const double scale = op.real("grad_scale", 1);
  const double threshold = op.real("valid_thresh", 0);
  const std::string_view normalization = op.choice("normalization", {"null", "batch", "valid"});
  op.outputs = {op.name == "make_loss" ? "loss" : "output"};
  op.run = [=](const Call& x) {
    const Tensor data = widen(detach(x[0]));
    Tensor gradient = full_like(data, scale);
    if (normalization == "valid") {
      gradient = gradient / count_of(data > threshold, data.dtype());
    } else if (normalization == "batch") {
      gradient = gradient / (data.size() / data.size(-1));
    }
    return impose_gradient(x[0], x[0], narrow(gradient, x[0].dtype()));
  };
}

void sparseness_penalty(Op& op) {
  const double target = op.real("sparseness_target", 0.1);
  const double penalty = op.real("penalty", 0.001);
  const double momentum = op.real("momentum", 0.9);
  op.inputs = {"data", {"moving_avg", {.init = init::Constant(0), .kind = ParameterKind::state}}};
  op.shapes = [](ShapeInference& shapes) { shapes.require(operand(1), {data_size(shapes, 1)}); };
  op.run = [=](const Call& x) {
    if (!autograd::is_training()) {
      return unchanged(x[0]);
    }
    const Tensor batch = mean(reshape(detach(x[0]), {-1, x[0].size(-1)}), 0);
    const Tensor average = x.invocation().update(1, momentum * x[1] + (1 - momentum) * batch);
    const Tensor pull = penalty * ((1 - target) / (1 - average) - target / average);
    return x[0] + impose_gradient(zeros_like(x[0]), x[0], broadcast_to(pull, x[0].shape()));
  };
}

void ctc_row(Op& op) {
  const bool has_frames = op.flag("use_data_lengths", false);
  const bool has_lengths = op.flag("use_label_lengths", false);
  const int blank = op.choice("blank_label", {"first", "last"}) == "first" ? 0 : -1;
  op.inputs = {"data", "label"};
  if (has_frames) {
    op.inputs.emplace_back("data_lengths");
  }
  if (has_lengths) {
    op.inputs.emplace_back("label_lengths");
  }
  op.outputs = {"output0"};
  op.types = label_types;
  op.run = [=](const Call& x) {
    const Tensor labels = astype(x[1], DType::int64);
    // The number that stands for the blank is also the padding that ends a label.
    const Tensor lengths = has_lengths ? astype(x[x.size() - 1], DType::int64)
                                       : sum(cumulative_sum(labels == blank, 1) == 0, 1);
    return ctc_loss(swapaxes(x[0], 0, 1), labels,
                    {.input_lengths = has_frames ? astype(x[2], DType::int64) : Tensor(),
                     .label_lengths = lengths,
                     .blank = blank});
  };
}

/// The head of MXNet's Warp-CTC plugin. Its data are (frames * batch, classes), and each 0 among
/// its labels is padding, wherever it stands.
void warp_ctc(Op& op) {
  const std::int64_t frames = op.integer("input_length");
  const std::int64_t length = op.integer("label_length");
  const auto is_count = [](std::int64_t n) { return n > 0 && n == static_cast<std::int32_t>(n); };
  op.check(is_count(frames), "input_length", "a count of frames");
  op.check(is_count(length), "label_length", "a count of labels");
  op.inputs = {"data", optional_input("label")};
  op.types = label_types;
  op.run = [=](const Call& x) {
    if (!needs_gradient(x[1])) {
      return softmax(x[0]);
    }
    const Tensor logits = swapaxes(reshape(x[0], {frames, -1, x[0].size(-1)}), 0, 1);
    const Tensor padded = astype(label_as(x[1], {logits.size(0), length}, x[0]), DType::int64);
    const Tensor labels = take_along_axis(padded, argsort(padded == 0));
    const Tensor loss =
        sum(ctc_loss(logits, labels, {.label_lengths = sum(padded != 0, 1), .blank = 0}));
    return softmax(detach(x[0])) + impose_gradient(zeros_like(loss), loss, ones_like(loss));
  };
}

void cross_entropy(Op& op) {
  op.inputs = {"data", "label"};
  op.types = label_types;
  op.run = [](const Call& x) {
    const Tensor ids = expand_dims(astype(x[1], DType::int64), -1);
    return -reshape(sum(take_along_axis(log_softmax(x[0]), ids)), {1});
  };
}

}  // namespace

Rows losses_rows() {
  return {
      {"SoftmaxOutput Softmax", softmax_output},
      {"LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput", regression_output},
      {"SVMOutput", svm_output},
      {"WarpCTC", warp_ctc},
      {"MakeLoss make_loss", make_loss},
      {"BlockGrad stop_gradient _npx_stop_gradient",
       [](Op& op) { op.run = [](const Call& x) { return detach(x[0]); }; }},
      {"IdentityAttachKLSparseReg", sparseness_penalty},
      {"CTCLoss ctc_loss _contrib_CTCLoss _contrib_ctc_loss _npx_ctc_loss", ctc_row},
      {"softmax_cross_entropy", cross_entropy},
  };
}

}  // namespace glueball::mxnet
