#include "glueball/ops/math.h"

#include <numbers>

#include "glueball/ops/activation.h"
#include "glueball/ops/elementwise.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/registry.h"

namespace glueball {
namespace {

using namespace elementwise;

// Factored, because `1 - x * x` cancels near the ends of the domain.
Tensor one_minus_square(const Tensor& x) { return (1 - x) * (1 + x); }

Tensor erf_slope(const Tensor& x) { return 2 * std::numbers::inv_sqrtpi * exp(-square(x)); }

struct Sqrt : Unary<Opcode::sqrt>, SavesOutput {
  static constexpr auto name = "sqrt";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() / (2 * b.output()); }
};

struct Exp : Unary<Opcode::exp>, SavesOutput {
  static constexpr auto name = "exp";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * b.output(); }
};

struct Expm1 : Unary<Opcode::expm1>, SavesInputs {
  static constexpr auto name = "expm1";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * exp(b.input(0)); }
};

struct Log : Unary<Opcode::log>, SavesInputs {
  static constexpr auto name = "log";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() / b.input(0); }
};

struct Log1p : Unary<Opcode::log1p>, SavesInputs {
  static constexpr auto name = "log1p";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() / (1 + b.input(0)); }
};

struct Log2 : Unary<Opcode::log2>, SavesInputs {
  static constexpr auto name = "log2";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / (b.input(0) * std::numbers::ln2);
  }
};

struct Log10 : Unary<Opcode::log10>, SavesInputs {
  static constexpr auto name = "log10";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / (b.input(0) * std::numbers::ln10);
  }
};

struct Erf : Unary<Opcode::erf>, SavesInputs {
  static constexpr auto name = "erf";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() * erf_slope(b.input(0));
  }
};

struct Erfc : Unary<Opcode::erfc>, SavesInputs {
  static constexpr auto name = "erfc";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return -b.grad() * erf_slope(b.input(0));
  }
};

struct Sin : Unary<Opcode::sin>, SavesInputs {
  static constexpr auto name = "sin";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * cos(b.input(0)); }
};

struct Cos : Unary<Opcode::cos>, SavesInputs {
  static constexpr auto name = "cos";
  static Tensor gradient(const Backward& b, int /*input*/) { return -b.grad() * sin(b.input(0)); }
};

struct Tan : Unary<Opcode::tan>, SavesOutput {
  static constexpr auto name = "tan";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() * (1 + square(b.output()));
  }
};

struct Asin : Unary<Opcode::asin>, SavesInputs {
  static constexpr auto name = "asin";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / sqrt(one_minus_square(b.input(0)));
  }
};

struct Acos : Unary<Opcode::acos>, SavesInputs {
  static constexpr auto name = "acos";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return -b.grad() / sqrt(one_minus_square(b.input(0)));
  }
};

struct Atan : Unary<Opcode::atan>, SavesInputs {
  static constexpr auto name = "atan";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / (1 + square(b.input(0)));
  }
};

struct Sinh : Unary<Opcode::sinh>, SavesInputs {
  static constexpr auto name = "sinh";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * cosh(b.input(0)); }
};

struct Cosh : Unary<Opcode::cosh>, SavesInputs {
  static constexpr auto name = "cosh";
  static Tensor gradient(const Backward& b, int /*input*/) { return b.grad() * sinh(b.input(0)); }
};

struct Tanh : Unary<Opcode::tanh>, SavesOutput {
  static constexpr auto name = "tanh";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() * one_minus_square(b.output());
  }
};

struct Asinh : Unary<Opcode::asinh>, SavesInputs {
  static constexpr auto name = "asinh";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / hypot(b.input(0), 1);
  }
};

struct Acosh : Unary<Opcode::acosh>, SavesInputs {
  static constexpr auto name = "acosh";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / (sqrt(b.input(0) - 1) * sqrt(b.input(0) + 1));
  }
};

struct Atanh : Unary<Opcode::atanh>, SavesInputs {
  static constexpr auto name = "atanh";
  static Tensor gradient(const Backward& b, int /*input*/) {
    return b.grad() / one_minus_square(b.input(0));
  }
};

struct LogAddExp : Binary<Opcode::logaddexp>, SavesInputs {
  static constexpr auto name = "logaddexp";
  static Tensor gradient(const Backward& b, int i) {
    return b.grad() * sigmoid(b.input(i) - b.input(1 - i));
  }
};

struct Atan2 : Binary<Opcode::atan2>, SavesInputs {
  static constexpr auto name = "atan2";
  static Tensor gradient(const Backward& b, int i) {
    const Tensor radius = hypot(b.input(0), b.input(1));
    return (i == 0 ? b.grad() : -b.grad()) * (b.input(1 - i) / radius / radius);
  }
};

struct Hypot : Binary<Opcode::hypot> {
  static constexpr auto name = "hypot";
  static Saves saves(int i) { return Saves::input(i) | Saves::output(); }
  static Tensor gradient(const Backward& b, int i) { return b.grad() * (b.input(i) / b.output()); }
};

}  // namespace

Tensor sqrt(const Tensor& x) { return engine::apply(Sqrt{}, x); }
Tensor exp(const Tensor& x) { return engine::apply(Exp{}, x); }
Tensor expm1(const Tensor& x) { return engine::apply(Expm1{}, x); }
Tensor log(const Tensor& x) { return engine::apply(Log{}, x); }
Tensor log1p(const Tensor& x) { return engine::apply(Log1p{}, x); }
Tensor log2(const Tensor& x) { return engine::apply(Log2{}, x); }
Tensor log10(const Tensor& x) { return engine::apply(Log10{}, x); }
Tensor erf(const Tensor& x) { return engine::apply(Erf{}, x); }
Tensor erfc(const Tensor& x) { return engine::apply(Erfc{}, x); }
Tensor sin(const Tensor& x) { return engine::apply(Sin{}, x); }
Tensor cos(const Tensor& x) { return engine::apply(Cos{}, x); }
Tensor tan(const Tensor& x) { return engine::apply(Tan{}, x); }
Tensor asin(const Tensor& x) { return engine::apply(Asin{}, x); }
Tensor acos(const Tensor& x) { return engine::apply(Acos{}, x); }
Tensor atan(const Tensor& x) { return engine::apply(Atan{}, x); }
Tensor sinh(const Tensor& x) { return engine::apply(Sinh{}, x); }
Tensor cosh(const Tensor& x) { return engine::apply(Cosh{}, x); }
Tensor tanh(const Tensor& x) { return engine::apply(Tanh{}, x); }
Tensor asinh(const Tensor& x) { return engine::apply(Asinh{}, x); }
Tensor acosh(const Tensor& x) { return engine::apply(Acosh{}, x); }
Tensor atanh(const Tensor& x) { return engine::apply(Atanh{}, x); }

Tensor logaddexp(const Operand& a, const Operand& b) { return binary<LogAddExp>(a, b); }
Tensor atan2(const Operand& a, const Operand& b) { return binary<Atan2>(a, b); }
Tensor hypot(const Operand& a, const Operand& b) { return binary<Hypot>(a, b); }

engine::OpList math_ops() {
  return engine::op_list<Sqrt, Exp, Expm1, Log, Log1p, Log2, Log10, Erf, Erfc, Sin, Cos, Tan, Asin,
                         Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, LogAddExp, Atan2,
                         Hypot>;
}

}  // namespace glueball
