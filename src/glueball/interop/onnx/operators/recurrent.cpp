#include <locale>

#include "glueball/interop/onnx/operators/families.h"
#include "glueball/interop/onnx/operators/support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/recurrence.h"

namespace glueball::onnx {
namespace {

// The cells here keep ONNX's order of gates, so that no weight is copied to be rearranged.

/// One of the functions that `activations` may name.
struct Activation {
  std::string_view name;
  Tensor (*function)(const Tensor& x, double alpha, double beta);
  /// The defaults of those that it has.
  std::optional<double> alpha;
  std::optional<double> beta;
};

template <Unary function>
Tensor plain(const Tensor& x, double /*alpha*/, double /*beta*/) {
  return function(x);
}

constexpr std::array<Activation, 11> known_activations = {{
    {"relu", plain<relu>},
    {"tanh", plain<tanh>},
    {"sigmoid", plain<sigmoid>},
    {"softsign", plain<softsign>},
    {"softplus", plain<softplus>},
    {"affine", [](const Tensor& x, double a, double b) { return x * a + b; }, 1, 0},
    {"leakyrelu", [](const Tensor& x, double a, double) { return leaky_relu(x, a); }, 0.01F},
    {"thresholdedrelu", [](const Tensor& x, double a, double) { return where(x > a, x, 0); }, 1},
    {"scaledtanh", [](const Tensor& x, double a, double b) { return tanh(x * b) * a; }, 1, 1},
    {"hardsigmoid", [](const Tensor& x, double a, double b) { return clip(x * a + b, 0, 1); }, 0.2F,
     0.5},
    {"elu", [](const Tensor& x, double a, double) { return elu(x, a); }, 1},
}};

/// The activations of all directions. Those that have an alpha or a beta take the next one given.
std::vector<Activation> read_activations(Op& op, const std::vector<std::string>& defaults,
                                         int directions) {
  std::vector<std::string> names = op.texts("activations");
  const std::size_t count = defaults.size() * directions;
  op.check(names.empty() || names.size() >= count, "activations", fmt::format("{} names", count));
  while (names.size() < count) {
    names.push_back(defaults[names.size() % defaults.size()]);
  }
  std::vector<double> alphas = op.reals("activation_alpha");
  std::vector<double> betas = op.reals("activation_beta");
  const auto consume = [](std::vector<double>& given, std::optional<double>& value) {
    if (value && !given.empty()) {
      value = given.front();
      given.erase(given.begin());
    }
  };
  std::vector<Activation> activations;
  for (std::string& name : names) {
    std::ranges::transform(name, name.begin(),
                           [](char c) { return std::tolower(c, std::locale::classic()); });
    const auto* found = std::ranges::find(known_activations, name, &Activation::name);
    if (found == known_activations.end()) {
      op.refuse("activations");
      break;
    }
    Activation& activation = activations.emplace_back(*found);
    consume(alphas, activation.alpha);
    consume(betas, activation.beta);
  }
  return activations;
}

/// The attributes of all three operators.
struct Recurrence {
  Recurrence(Op& op, CellKind cell, const std::vector<std::string>& defaults)
      : kind(cell),
        direction(op.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions(direction == "bidirectional" ? 2 : 1),
        functions(defaults.size()),
        activations(read_activations(op, defaults, directions)),
        units(read_count(op, "hidden_size", 1, 0)),
        bound(op.optional_real("clip")),
        batch_first(op.flag("layout", false)),
        couples_gates(kind == CellKind::lstm && op.flag("input_forget", false)),
        resets_last(kind == CellKind::gru && op.flag("linear_before_reset", false)) {}

  CellKind kind;
  std::string_view direction;
  int directions;
  /// How many activations a direction has.
  std::size_t functions;
  std::vector<Activation> activations;
  /// It is 0 if only the weights say.
  std::int64_t units;
  std::optional<double> bound;
  bool batch_first;
  bool couples_gates;
  bool resets_last;
};

/// One direction's weights, arranged once for all steps.
class Direction {
 public:
  Direction(const Recurrence& settings, const Call& x, int index)
      : settings_(settings),
        activations_(&settings.activations[index * settings.functions]),
        units_(x[2].size(2)),
        input_matrix_(transpose(x[1][index])),
        state_matrix_(transpose(x[2][index])) {
    if (x.has(3)) {
      const Tensors biases = split(x[3][index], 2);
      input_bias_ = settings.resets_last ? biases[0] : biases[0] + biases[1];
      state_bias_ = settings.resets_last ? biases[1] : Tensor();
    }
    if (x.has(7)) {
      peepholes_ = split(x[7][index], 3);
    }
  }

  Tensor prepare(const Tensor& x) const { return plus(matmul(x, input_matrix_), input_bias_); }

  Tensors step(const Tensor& from_input, const Tensors& state) const {
    if (settings_.kind == CellKind::gru) {
      return {step_gru(split(from_input, 3, -1), state[0])};
    }
    const Tensor sum = matmul(state[0], state_matrix_) + from_input;
    return settings_.kind == CellKind::lstm ? step_lstm(split(sum, 4, -1), state[1])
                                            : Tensors{gate(0, sum)};
  }

 private:
  static Tensor plus(const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; }

  Tensor activate(int which, const Tensor& x) const {
    const Activation& activation = activations_[which];
    return activation.function(x, activation.alpha.value_or(0), activation.beta.value_or(0));
  }

  Tensor gate(int which, const Tensor& x) const {
    return activate(which, settings_.bound ? clip(x, -*settings_.bound, *settings_.bound) : x);
  }

  /// The gates are input, output, forget and cell.
  Tensors step_lstm(const Tensors& gates, const Tensor& last_memory) const {
    const auto open = [&](int i, const Tensor& memory) {
      return gate(0, peepholes_.empty() ? gates[i] : gates[i] + peepholes_[i] * memory);
    };
    const Tensor admitted = open(0, last_memory);
    const Tensor kept = settings_.couples_gates ? 1 - admitted : open(2, last_memory);
    const Tensor added = admitted * gate(1, gates[3]);
    const Tensor memory = kept * last_memory + added;
    const Tensor shown = open(1, memory);
    return {shown * activate(2, memory), memory};
  }

  /// The gates are update, reset and new.
  Tensor step_gru(const Tensors& x, const Tensor& last) const {
    const Tensor matrix =
        settings_.resets_last ? state_matrix_ : state_matrix_[{Slice(), Slice(0, 2 * units_)}];
    const Tensors h =
        split(plus(matmul(last, matrix), state_bias_), settings_.resets_last ? 3 : 2, -1);
    const Tensor kept = gate(0, x[0] + h[0]);
    const Tensor reset = gate(0, x[1] + h[1]);
    const Tensor recalled =
        settings_.resets_last
            ? reset * h[2]
            : matmul(reset * last, state_matrix_[{Slice(), Slice(2 * units_, {})}]);
    const Tensor candidate = gate(1, x[2] + recalled);
    return candidate + kept * (last - candidate);
  }

  const Recurrence& settings_;
  const Activation* activations_;
  Size units_;
  Tensor input_matrix_;
  Tensor state_matrix_;
  Tensor input_bias_;
  Tensor state_bias_;
  Tensors peepholes_;
};

void check_operands(const Recurrence& settings, const Call& x) {
  expect_rank("X", x[0], 3);
  expect_rank("R", x[2], 3);
  const auto expect = [&](std::string_view name, int operand, const Shape& shape) {
    if (x.has(operand) && x[operand].shape() != shape) {
      fail("its input '{}' has the shape {}, but must have {}", name, x[operand].shape(), shape);
    }
  };
  const Size units = settings.units > 0 ? Size(settings.units) : x[2].size(2);
  const Size rows = units * gate_count(settings.kind);
  const Size directions = settings.directions;
  const Shape state = settings.batch_first ? Shape{x[0].size(0), directions, units}
                                           : Shape{directions, x[0].size(1), units};
  expect("W", 1, {directions, rows, x[0].size(2)});
  expect("R", 2, {directions, rows, units});
  expect("B", 3, {directions, 2 * rows});
  expect("initial_h", 5, state);
  expect("initial_c", 6, state);
  expect("P", 7, {directions, 3 * units});
}

/// `parts` side by side on `axis`. One alone is not copied.
Tensor by_direction(const Tensors& parts, int axis) {
  return parts.size() == 1 ? expand_dims(parts[0], axis) : stack(parts, axis);
}

Tensors run_recurrence(const Recurrence& settings, const Call& x) {
  check_operands(settings, x);
  const Tensor sequence = settings.batch_first ? swapaxes(x[0], 0, 1) : x[0];
  const int state_axis = settings.batch_first ? 1 : 0;
  const int states = state_count(settings.kind);
  std::vector<Tensors> results(1 + states);
  for (int index = 0; index < settings.directions; ++index) {
    const Direction direction(settings, x, index);
    Tensors state;
    for (int i = 0; i < states; ++i) {
      state.push_back(x.has(5 + i) ? on_axis(x[5 + i], state_axis, index)
                                   : zeros({sequence.size(1), x[2].size(2)}, sequence.dtype()));
    }
    const auto prepare = [&](const Tensor& all) { return direction.prepare(all); };
    const auto step = [&](const Tensor& item, const Tensors& now) {
      return direction.step(item, now);
    };
    const Unrolled unrolled =
        unroll(CustomCell{prepare, step}, sequence, std::move(state),
               {.lengths = x[4], .reverse = index == 1 || settings.direction == "reverse"});
    results[0].push_back(settings.batch_first ? swapaxes(unrolled.outputs, 0, 1)
                                              : unrolled.outputs);
    for (int i = 0; i < states; ++i) {
      results[1 + i].push_back(unrolled.state[i]);
    }
  }
  Tensors outputs;
  for (const Tensors& parts : results) {
    outputs.push_back(by_direction(parts, state_axis + (outputs.empty() ? 1 : 0)));
  }
  return outputs;
}

void define_recurrence(Op& op, CellKind kind, const std::vector<std::string>& activations) {
  op.takes(3, kind == CellKind::lstm ? 8 : 6);
  op.fixed({5, 6});
  op.outputs = 1 + state_count(kind);
  op.run = [settings = Recurrence(op, kind, activations)](const Call& x) {
    return run_recurrence(settings, x);
  };
}

}  // namespace

Rows recurrent_rows() {
  return {
      {"GRU", 7, [](Op& op) { define_recurrence(op, CellKind::gru, {"Sigmoid", "Tanh"}); }},
      {"LSTM", 7,
       [](Op& op) { define_recurrence(op, CellKind::lstm, {"Sigmoid", "Tanh", "Tanh"}); }},
      {"RNN", 7, [](Op& op) { define_recurrence(op, CellKind::tanh, {"Tanh"}); }},
  };
}

}  // namespace glueball::onnx
