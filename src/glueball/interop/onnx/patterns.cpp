#include "glueball/interop/onnx/patterns.h"

#include <cmath>
#include <numbers>

#include "glueball/engine/value.h"
#include "glueball/interop/onnx/table.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/dtypes.h"
#include "glueball/ops/logic.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sample_norms.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/softmax.h"

namespace glueball::onnx {
namespace {

using engine::layout_of;

/// A value of the graph, as a pattern walks back from it. Any step that fails gives a term with no
/// name, on which every further step fails too.
class Term {
 public:
  Term() = default;
  Term(const EarlierValues& values, std::string name, const NodeProto* node)
      : values_(&values), name_(std::move(name)), node_(node) {}

  explicit operator bool() const { return !name_.empty(); }
  bool operator==(const Term& other) const { return *this && name_ == other.name_; }
  const std::string& name() const { return name_; }

  /// This, if `op_type` made it.
  Term as(std::string_view op_type) const {
    return node_ != nullptr && node_->op_type == op_type ? *this : Term();
  }
  /// An operand of the node that made it.
  Term operator[](std::size_t index) const {
    if (node_ == nullptr || index >= node_->inputs.size()) {
      return {};
    }
    return {*values_, node_->inputs[index], values_->producer(node_->inputs[index])};
  }
  /// The attributes of that node, which must be there.
  Attributes attributes() const { return {node_->op_type, node_->attributes}; }
  Tensor constant() const { return *this ? values_->constant(name_) : Tensor(); }

  std::optional<double> scalar() const {
    const Tensor value = constant();
    return value.defined() && value.rank() == 0 ? std::optional(value.item<double>())
                                                : std::nullopt;
  }
  /// Whether it is the scalar `number`, as a float32 or a 16-bit float would hold that.
  bool is(double number) const {
    const std::optional<double> value = scalar();
    if (!value) {
      return false;
    }
    const double eps = is_half(constant().dtype()) ? finfo(constant().dtype()).eps / 2 : 1e-6;
    return std::abs(*value - number) <= eps * number;
  }
  /// The other operand, if `op_type` made this from that and `number`, in either order.
  Term without(std::string_view op_type, double number) const {
    const Term node = as(op_type);
    if (node[1].is(number)) {
      return node[0];
    }
    return node[0].is(number) ? node[1] : Term();
  }

 private:
  const EarlierValues* values_ = nullptr;
  std::string name_;
  const NodeProto* node_ = nullptr;
};

Recognised call_of(std::string name, const std::vector<Term>& operands,
                   std::function<Outputs(const Call&)> run) {
  const NodeProto node = {.op_type = std::move(name)};
  Op op(node, latest_opset);
  op.takes(0);
  op.run = std::move(run);
  Recognised call = {finish(op).operation};
  for (const Term& operand : operands) {
    call.inputs.push_back(operand.name());
  }
  return call;
}

bool is_square(const Term& term, const Term& x) {
  return (term.as("Pow")[0] == x && term[1].is(2)) || (term.as("Mul")[0] == x && term[1] == x);
}

bool is_cube(const Term& term, const Term& x) {
  const Term product = term.as("Mul");
  return (term.as("Pow")[0] == x && term[1].is(3)) ||
         (product[0] == x && is_square(product[1], x)) ||
         (product[1] == x && is_square(product[0], x));
}

/// GELU, if `gate` is one plus the erf or the tanh that goes with `x`.
std::optional<Recognised> gelu_with(const Term& x, const Term& gate) {
  constexpr double root_two = std::numbers::sqrt2;
  const Term curve = gate.without("Add", 1);
  const Term scaled = curve.as("Erf")[0];
  if ((scaled.as("Div")[0] == x && scaled[1].is(root_two)) ||
      scaled.without("Mul", 1 / root_two) == x) {
    return call_of("Gelu", {x}, [](const Call& in) { return gelu(in[0]); });
  }
  const Term sum =
      curve.as("Tanh")[0].without("Mul", root_two * std::numbers::inv_sqrtpi).as("Add");
  for (const int i : {0, 1}) {
    if (sum[i] == x && is_cube(sum[1 - i].without("Mul", 0.044715), x)) {
      return call_of("Gelu", {x}, [](const Call& in) { return gelu_tanh(in[0]); });
    }
  }
  return std::nullopt;
}

// The three factors are a half, the input and the gate, in any order and grouping.
std::optional<Recognised> find_gelu(const Term& root) {
  for (const int i : {0, 1}) {
    const Term pair = root.as("Mul")[i].as("Mul");
    const std::array factors = {pair[0], pair[1], root[1 - i]};
    std::array order = {0, 1, 2};
    for (bool more = bool(pair); more; more = std::next_permutation(order.begin(), order.end())) {
      if (!factors[order[0]].is(0.5)) {
        continue;
      }
      if (std::optional<Recognised> found = gelu_with(factors[order[1]], factors[order[2]])) {
        return found;
      }
    }
  }
  return std::nullopt;
}

/// The axes of a `ReduceMean` that keeps them, or else none.
Dims mean_axes(const Term& mean) {
  if (!mean.as("ReduceMean") || !mean.attributes().flag("keepdims", true)) {
    return {};
  }
  if (const Tensor operand = mean[1].constant(); operand.defined()) {
    const std::vector<std::int64_t> axes = operand.to_vector<std::int64_t>();
    return {axes.begin(), axes.end()};
  }
  return mean.attributes().integers("axes", {});
}

// Only a call shows whether the scale and the shift have the shape of the axes.
Tensor normalised(const Call& x, const NormOptions& options) {
  const Dims& dims = layout_of(x[0]).dims;
  Dims trailing;
  bool fits = true;
  const int first = x[0].rank() - static_cast<int>(options.axes.size());
  for (const std::int64_t axis : normalize_axes("LayerNormalization", options.axes, x[0].rank())) {
    fits = fits && axis == first + std::ssize(trailing);
    trailing.push_back(dims[axis]);
  }
  for (const int i : {1, 2}) {
    fits = fits && (!x.has(i) || layout_of(x[i]).dims == trailing);
  }
  if (fits) {
    return layer_norm(x[0], x[1], x[2], options);
  }
  Tensor y = layer_norm(x[0], {}, {}, options);
  y = x.has(1) ? y * x[1] : y;
  return x.has(2) ? y + x[2] : y;
}

std::optional<Recognised> layer_norm_with(const Term& quotient, const Term& scale,
                                          const Term& shift) {
  const Term centred = quotient.as("Div")[0].as("Sub");
  const Term x = centred[0];
  const Term sum = quotient[1].as("Sqrt")[0].as("Add");
  const Dims axes = mean_axes(centred[1]);
  for (const int i : {0, 1}) {
    const std::optional<double> epsilon = sum[1 - i].scalar();
    if (epsilon > 0 && !axes.empty() && centred[1][0] == x && mean_axes(sum[i]) == axes &&
        is_square(sum[i][0], centred)) {
      const NormOptions options = {axes, *epsilon};
      return call_of("LayerNormalization", {x, scale, shift},
                     [=](const Call& in) { return normalised(in, options); });
    }
  }
  return std::nullopt;
}

std::optional<Recognised> find_layer_norm(const Term& root) {
  for (const int i : {0, 1}) {
    const bool is_shifted = bool(root.as("Add"));
    const Term product = (is_shifted ? root[i] : root).as("Mul");
    for (const int j : {0, 1}) {
      if (auto found =
              layer_norm_with(product[j], product[1 - j], is_shifted ? root[1 - i] : Term())) {
        return found;
      }
    }
  }
  return layer_norm_with(root, {}, {});
}

/// Its operands are the query, the transposed key and the value, and then any of: a mask to add,
/// and a condition with the scalar that replaces the scores that it hides.
struct Attention {
  double scale = 1;
  bool hides_if_true = false;
  std::int64_t axis = -1;
  /// Before opset 13, a softmax takes all of the axes from its own on as one.
  bool flattens = false;
  bool zeroes_nan = false;

  // The scalar is so far below any score that adding it is the same as putting it in their place.
  Tensor mask(const Call& x) const {
    if (!x.has(4)) {
      return x[3];
    }
    const Tensor bias = hides_if_true ? where(x[4], x[5], 0) : where(x[4], 0, x[5]);
    return x.has(3) ? bias + x[3] : bias;
  }

  bool is_attention(const Call& x, const Tensor& bias) const {
    const Dims& query = layout_of(x[0]).dims;
    const Dims& key = layout_of(x[1]).dims;
    if (query.size() < 2 || key.size() != query.size() || x[2].rank() < 2) {
      return false;
    }
    Dims scores =
        broadcast_dims("MatMul", {query.begin(), query.end() - 2}, {key.begin(), key.end() - 2});
    scores.push_back(query[query.size() - 2]);
    scores.push_back(key.back());
    return (axis == -1 || axis == x[0].rank() - 1) &&
           (!bias.defined() || broadcast_dims("Add", scores, layout_of(bias).dims) == scores);
  }

  Tensor operator()(const Call& x) const {
    const Tensor bias = mask(x);
    if (is_attention(x, bias)) {
      return scaled_dot_product_attention(x[0], matrix_transpose(x[1]), x[2],
                                          {.mask = bias, .scale = scale});
    }
    Tensor scores = matmul(x[0], x[1]) * scale;
    scores = bias.defined() ? scores + bias : scores;
    const int along = normalize_axis("Softmax", axis, scores.rank());
    const Tensor weights =
        reshape(softmax(flattens ? flatten(scores, along) : scores, along), scores.shape());
    return matmul(zeroes_nan ? where(isnan(weights), 0, weights) : weights, x[2]);
  }
};

std::optional<Recognised> attention_with(Attention attention, Term scores, const Term& value,
                                         const Term& mask) {
  constexpr double far_below = -1e30;
  Term condition;
  Term filler;
  for (const int i : {1, 2}) {
    if (!condition && scores.as("Where")[i].scalar().value_or(0) <= far_below) {
      attention.hides_if_true = i == 1;
      condition = scores[0];
      filler = scores[i];
      scores = scores[3 - i];
    }
  }
  if (const std::optional<double> divisor = scores.as("Div")[1].scalar()) {
    attention.scale = 1 / *divisor;
    scores = scores[0];
  } else if (const Term product = scores.as("Mul")) {
    const int i = product[0].scalar() ? 0 : 1;
    attention.scale = product[i].scalar().value_or(0);
    scores = product[1 - i];
  }
  if (!scores.as("MatMul") || !std::isnormal(attention.scale) || attention.scale < 0) {
    return std::nullopt;
  }
  return call_of("Attention", {scores[0], scores[1], value, mask, condition, filler}, attention);
}

// PyTorch writes it with one axis, which broadcasts against a softmax as a scalar does.
bool is_zero(const Tensor& value) {
  return value.defined() && value.rank() <= 1 && value.size() == 1 && value.item<double>() == 0;
}

std::optional<Recognised> find_attention(const Term& root, int opset) {
  Term weights = root.as("MatMul")[0];
  const bool zeroes_nan =
      weights.as("Where")[0].as("IsNaN")[0] == weights[2] && is_zero(weights[1].constant());
  weights = (zeroes_nan ? weights[2] : weights).as("Softmax");
  if (!weights) {
    return std::nullopt;
  }
  const Attention attention = {.axis = weights.attributes().integer("axis", opset < 13 ? 1 : -1),
                               .flattens = opset < 13,
                               .zeroes_nan = zeroes_nan};
  const Term sum = weights[0].as("Add");
  for (const int i : {0, 1}) {
    if (auto found = attention_with(attention, sum[i], root[1], sum[1 - i])) {
      return found;
    }
  }
  return attention_with(attention, weights[0], root[1], {});
}

}  // namespace

std::optional<Recognised> recognise(const NodeProto& node, int opset, const EarlierValues& values) {
  const Term root(values, node.outputs[0], &node);
  if (root.as("MatMul")) {
    return find_attention(root, opset);
  }
  if (!root.as("Add") && !root.as("Mul") && !root.as("Div")) {
    return std::nullopt;
  }
  std::optional<Recognised> found = find_gelu(root);
  return found ? found : find_layer_norm(root);
}

}  // namespace glueball::onnx
