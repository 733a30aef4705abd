#include "glueball/ops/activation.h"

#include "glueball/autograd/modes.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/operators/layer_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/random.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

using Function = Tensor (*)(const Tensor&);

/// Makes `op` the activation `type`, which has no attributes of its own.
void plain_activation(Op& op, std::string_view type) {
  static const std::map<std::string_view, Function> functions = {
      {"relu", relu},         {"sigmoid", sigmoid},    {"tanh", tanh},
      {"softrelu", softplus}, {"softsign", softsign},  {"log_sigmoid", log_sigmoid},
      {"mish", mish},         {"selu", selu},          {"gelu", gelu},
      {"gelu_erf", gelu},     {"gelu_tanh", gelu_tanh}};
  op.run = [function = functions.at(type)](const Call& x) { return function(x[0]); };
}

void activation_row(Op& op) {
  op.settings = op.required_choice(
      "act_type", {"relu", "sigmoid", "tanh", "softrelu", "softsign", "log_sigmoid", "mish"});
  plain_activation(op, op.settings);
}

void prelu(Op& op) {
  op.inputs = {"data", filled_input("gamma", 0.25)};
  // Gluon states a single slope for all channels.
  op.shapes = [](ShapeInference& shapes) {
    const std::optional<Dims> data = shapes.get(operand(0));
    if (data && !symbol::is_complete(shapes.get(operand(1)))) {
      shapes.require(operand(1), {data_size(shapes, data->size() == 1 ? 0 : 1)});
    }
  };
  op.run = [](const Call& x) {
    Shape column = x[1].shape();
    for (int axis = 2; x[1].rank() <= 2 && axis < x[0].rank(); ++axis) {
      column.push_back(1);
    }
    return leaky_relu(x[0], reshape(x[1], column));
  };
}

void random_slopes(Op& op, double low, double high) {
  op.outputs = {"output", "mask"};
  op.run = [=](const Call& x) {
    const Tensor slopes =
        autograd::is_training()
            ? random::uniform(x[0].shape(), {.low = low, .high = high, .dtype = x[0].dtype()})
            : full_like(x[0], (low + high) / 2);
    return Outputs{leaky_relu(x[0], slopes), where(x[0] > 0, 1, slopes)};
  };
}

void leaky_relu_row(Op& op) {
  const std::string_view type = op.choice(
      "act_type", {"leaky", "elu", "prelu", "rrelu", "selu", "gelu", "gelu_erf", "gelu_tanh"});
  const double slope = op.real("slope", 0.25);
  const double low = op.real("lower_bound", 0.125);
  const double high = op.real("upper_bound", 0.334);
  op.settings = type;
  if (type == "leaky") {
    op.run = [=](const Call& x) { return leaky_relu(x[0], slope); };
  } else if (type == "elu") {
    op.run = [=](const Call& x) { return elu(x[0], slope); };
  } else if (type == "prelu") {
    prelu(op);
  } else if (type == "rrelu") {
    random_slopes(op, low, high);
  } else {
    plain_activation(op, type);
  }
}

/// The attributes of the softmax family.
struct Softmax {
  explicit Softmax(Op& op)
      : axis(static_cast<int>(std::clamp<std::int64_t>(op.integer("axis", -1), -99, 99))),
        temperature(op.optional_real("temperature")),
        dtype(op.optional_dtype("dtype")),
        is_log(op.name.ends_with("log_softmax")),
        is_min(op.name == "softmin") {
    op.types = [stated = dtype](TypeInference& types) {
      if (stated) {
        types.require(output(), types.actual(*stated));
      } else {
        types.same({operand(0), output()});
      }
    };
  }

  /// Where there is a `mask`, the positions that it leaves out have no probability.
  Tensor operator()(const Call& x, const Tensor& mask = {}) const {
    const DType result = dtype ? x.actual(*dtype) : x[0].dtype();
    Tensor scores = dtype ? astype(x[0], promote_types(x[0].dtype(), result)) : x[0];
    scores = is_min ? -scores : scores;
    scores = temperature ? scores / *temperature : scores;
    // A finite score keeps NaN out of the gradient of a row that is masked entirely.
    scores = mask.defined() ? where(mask, scores, finfo(scores.dtype()).min) : scores;
    Tensor y = is_log ? log_softmax(scores, axis) : softmax(scores, axis);
    y = mask.defined() ? where(mask, y, is_log ? -std::numeric_limits<double>::infinity() : 0) : y;
    return dtype ? astype(y, result) : y;
  }

  int axis;
  std::optional<double> temperature;
  std::optional<DType> dtype;
  bool is_log;
  bool is_min;
};

/// Whether each position on `axis` of `x` is within `lengths`, which has the other axes.
Tensor within_lengths(const Tensor& x, const Tensor& lengths, int axis) {
  axis = normalize_axis("axis", axis, x.rank());
  Shape across = x.shape();
  across[axis] = 1;
  Shape along = Dims(x.rank(), 1);
  along[axis] = x.size(axis);
  return reshape(arange(x.size(axis)), along) < reshape(astype(lengths, DType::int64), across);
}

void softmax_row(Op& op) {
  const Softmax normalize(op);
  if (!op.flag("use_length", false)) {
    op.run = [=](const Call& x) { return normalize(x); };
    return;
  }
  if (normalize.is_log || normalize.is_min) {
    op.refuse("use_length");
  }
  op.inputs = {"data", "length"};
  op.run = [=](const Call& x) { return normalize(x, within_lengths(x[0], x[1], normalize.axis)); };
}

void masked_softmax(Op& op) {
  const Softmax normalize(op);
  op.ignore({"normalize"});  // It only says whether to subtract the maximum first.
  op.inputs = {"data", "mask"};
  op.types = [](TypeInference& types) {
    types.same({operand(0), output()});
    types.suggest(operand(1), DType::boolean);
  };
  if (normalize.dtype) {
    op.refuse("dtype");
  }
  op.run = [=](const Call& x) { return normalize(x, x[1]); };
}

void softmax_activation(Op& op) {
  const int axis = op.choice("mode", {"instance", "channel"}) == "channel" ? 1 : -1;
  op.run = [=](const Call& x) { return softmax(x[0], axis); };
}

}  // namespace

Rows activation_rows() {
  return {
      {"Activation _npx_activation", activation_row},
      {"LeakyReLU _npx_leaky_relu", leaky_relu_row},
      {"softmax log_softmax softmin _npx_softmax _npx_log_softmax", softmax_row},
      {"masked_softmax masked_log_softmax _npx_masked_softmax _npx_masked_log_softmax",
       masked_softmax},
      {"SoftmaxActivation", softmax_activation},
  };
}

}  // namespace glueball::mxnet
