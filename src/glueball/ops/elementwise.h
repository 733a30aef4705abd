#pragma once

// The dtype rules, and the bases that element-wise operators are defined on.

#include "glueball/ops/definition.h"

namespace glueball::elementwise {

/// The dtypes that an operator computes in.
enum class Domain : std::uint8_t {
  any,
  number,    // Bool is refused.
  floating,  // Bool and integers become float32.
  bits,      // Floats are refused.
  integer,   // Floats and bool are refused.
};

/// The dtype that `layouts` promote to, where a weak one counts only by its kind.
DType common_dtype(std::span<const Layout* const> layouts);

/// The dtype in `domain` that the inputs from `first` on promote to. Raises if there is none, or
/// if it cannot hold a weak integer among them.
DType infer_dtype(Call& call, Domain domain, int first = 0);

/// Raises if input `i` is a weak integer that `dtype` is an integer too narrow for.
void check_fits(Call& call, int i, DType dtype);

/// `Arity` inputs that broadcast, and promote to the dtype of the output.
template <int Arity, Domain domain>
struct Promoting {
  static constexpr int inputs = Arity;
  static void infer(Call& call) { call.broadcast_output(infer_dtype(call, domain)); }
};

/// One instruction on one input.
template <Opcode opcode, Domain domain = Domain::floating>
struct Unary : Promoting<1, domain> {
  static Term emit(Expression& e) { return e(opcode, e.input(0)); }
};

/// One instruction on two inputs.
template <Opcode opcode, Domain domain = Domain::floating>
struct Binary : Promoting<2, domain> {
  static Term emit(Expression& e) {
    const Term a = e.input(0);
    return e(opcode, a, e.input(1));
  }
};

/// The gradient reads the inputs.
struct SavesInputs {
  static Saves saves(int /*input*/) { return Saves::all_inputs(); }
};

/// The gradient reads the output.
struct SavesOutput {
  static Saves saves(int /*input*/) { return Saves::output(); }
};

/// The gradient is zero wherever it exists.
struct Stepwise {
  static void gradient(Backward& /*backward*/) {}
};

/// Applies the binary operator `Definition` to tensors or numbers.
template <class Definition>
Tensor binary(const Operand& a, const Operand& b) {
  return engine::apply(Definition{}, a.tensor(), b.tensor());
}

}  // namespace glueball::elementwise
