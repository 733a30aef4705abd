#include "glueball/ops/activation.h"

#include <numbers>

#include "glueball/ops/elementwise.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

using namespace elementwise;

/// Input 0 where input 1 is positive, and 0 elsewhere: ReLU's gradient in one instruction.
struct KeepPositive : Binary<Opcode::keep_positive> {
  static constexpr auto name = "keep_positive";
  static Saves saves(int /*input*/) { return Saves::input(1); }
  static Tensor gradient(const Backward& b, int i) {
    return i == 0 ? binary<KeepPositive>(b.grad(), b.input(1)) : Tensor();
  }
};

// Saving the output, which the next layer saves anyway, lets the input stay in registers.
struct Relu : Promoting<1, Domain::number>, SavesOutput {
  static constexpr auto name = "relu";
  static Term emit(Expression& e) {
    const Term x = e.input(0);
    return is_floating(e.dtype()) ? e(Opcode::relu, x) : e(Opcode::maximum, x, e.constant(0));
  }
  static Tensor gradient(const Backward& b, int /*input*/) {
    return binary<KeepPositive>(b.grad(), b.output());
  }
};

struct Sigmoid : Unary<Opcode::sigmoid>, SavesOutput {
  static constexpr auto name = "sigmoid";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() * (b.output() * (1 - b.output()));
  }
};

// The gated activations are primitives so that the tape keeps their input and nothing else.

struct Silu : Promoting<1, Domain::floating>, SavesInputs {
  static constexpr auto name = "silu";
  static Term emit(Expression& e) {
    const Term x = e.input(0);
    return e(Opcode::multiply, x, e(Opcode::sigmoid, x));
  }
  static Tensor gradient(const Backward& b, int /*input*/) {
    const Tensor gate = sigmoid(b.input(0));
    return b.grad() * (gate * (1 + b.input(0) * (1 - gate)));
  }
};

/// Input 0 times the slope at input 1 of the function whose second derivative is `Self::curvature`.
template <class Self, Opcode opcode>
struct TimesSlope : Binary<opcode>, SavesInputs {
  static Tensor gradient(const Backward& b, int i) {
    if (i == 0) {
      return binary<Self>(b.grad(), b.input(1));
    }
    // The curvature is zero beyond this, and the powers of the input could overflow.
    const Tensor curvature = Self::curvature(clip(widen(b.input(1)), -40, 40));
    return curvature * b.input(0) * b.grad();
  }
};

struct GeluGradient : TimesSlope<GeluGradient, Opcode::gelu_gradient> {
  static constexpr auto name = "gelu_gradient";
  static Tensor curvature(const Tensor& x) {
    const Tensor squared = square(x);
    const Tensor density = exp(squared * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
    return density * (2 - squared);
  }
};

/// The function is `x * sigmoid(x * (linear + cubic * x^2))`.
struct GeluTanhGradient : TimesSlope<GeluTanhGradient, Opcode::gelu_tanh_gradient> {
  static constexpr auto name = "gelu_tanh_gradient";
  static Tensor curvature(const Tensor& x) {
    constexpr double linear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double cubic = 0.044715 * linear;
    const Tensor squared = square(x);
    const Tensor gate = sigmoid(x * (linear + cubic * squared));
    const Tensor steepness = x * square(linear + 3 * cubic * squared);
    const Tensor bend = (1 - 2 * gate) * steepness;
    const Tensor factor = 2 * linear + 12 * cubic * squared + bend;
    return gate * (1 - gate) * factor;
  }
};

struct Gelu : Unary<Opcode::gelu>, SavesInputs {
  static constexpr auto name = "gelu";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return binary<GeluGradient>(b.grad(), b.input(0));
  }
};

struct GeluTanh : Unary<Opcode::gelu_tanh>, SavesInputs {
  static constexpr auto name = "gelu_tanh";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return binary<GeluTanhGradient>(b.grad(), b.input(0));
  }
};

}  // namespace

Tensor relu(const Tensor& x) { return engine::apply(Relu{}, x); }
Tensor gelu(const Tensor& x) { return engine::apply(Gelu{}, x); }
Tensor gelu_tanh(const Tensor& x) { return engine::apply(GeluTanh{}, x); }
Tensor sigmoid(const Tensor& x) { return engine::apply(Sigmoid{}, x); }
Tensor silu(const Tensor& x) { return engine::apply(Silu{}, x); }

Tensor leaky_relu(const Tensor& x, const Operand& slope) {
  const Tensor scaled = multiply(x, slope);
  return where(x > 0, x, scaled);
}

// The unused branch sees 0, as its overflow would turn the gradient into NaN.
Tensor elu(const Tensor& x, double alpha) {
  const Tensor positive = x > 0;
  return where(positive, x, alpha * expm1(where(positive, 0, x)));
}

Tensor selu(const Tensor& x) { return 1.0507009873554805 * elu(x, 1.6732632423543772); }
Tensor log_sigmoid(const Tensor& x) { return -softplus(x * -1.0); }
Tensor softplus(const Tensor& x) { return logaddexp(x, 0); }
Tensor softsign(const Tensor& x) { return x / (1.0 + abs(x)); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }
Tensor hard_sigmoid(const Tensor& x) { return clip(x / 6 + 0.5, 0, 1); }
Tensor hard_swish(const Tensor& x) { return x * hard_sigmoid(x); }

engine::OpList activation_ops() {
  return engine::op_list<KeepPositive, Relu, Sigmoid, Silu, Gelu, GeluGradient, GeluTanh,
                         GeluTanhGradient>;
}

}  // namespace glueball
