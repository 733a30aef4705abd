#pragma once

#include <array>
#include <span>
#include <string_view>

#include "glueball/engine/attributes.h"
#include "glueball/engine/backward.h"
#include "glueball/engine/call.h"
#include "glueball/engine/expression.h"
#include "glueball/engine/kernel_arguments.h"

// An operator is defined once, as a struct whose data members are its attributes:
//
//   struct Softmax {
//     static constexpr auto name = "softmax";     // Files store it, and the attributes' names.
//     static constexpr int inputs = 1;            // Or `variadic`.
//     static constexpr Traits traits = {...};     // Optional.
//     std::int64_t axis = -1;                     // Of a type that `FieldVisitor` takes.
//     void fields(auto& field) { field("axis", axis); }
//
//     void infer(Call&) const;                    // Checks everything; declares the outputs.
//     void run(const KernelArguments&) const;     // Or `Term emit(Expression&)` if element-wise,
//                                                 // or neither for a view.
//     static Saves saves(int i);                  // What the gradient for input `i` reads.
//     Tensor gradient(const Backward&, int i) const;  // Or `void gradient(Backward&)` for all.
//   };
//
// The rest derives from that: `op<Softmax>` is its record, and `apply(Softmax{1}, x)` calls it.

namespace glueball::engine {

/// The number of inputs of an operator that takes one or more.
inline constexpr int variadic = -1;

/// How an operator's result comes about.
enum class OpKind : std::uint8_t {
  view,         // Its input's storage, with other strides.
  elementwise,  // Instructions for the evaluator, which fuse with their neighbours.
  kernel,       // A kernel of its own.
  host,         // Host code that runs at the call in every mode.
};

/// What sets an operator apart from the usual.
struct Traits {
  /// `run` calls the epilogue.
  bool takes_epilogue = false;
  /// `run` only moves elements, and gets 16-bit floats as they are. Other kernels see float32 in
  /// their place, and their results are rounded afterwards.
  bool keeps_half = false;
  /// `run` finds output 0 holding input 0, whose memory it is if nothing else needs that.
  bool updates_first_input = false;
  /// `run` is host code: see `OpKind::host`.
  bool on_host = false;
  /// The outputs are constants to the tape.
  bool stops_gradient = false;
  /// The outputs' sizes depend on the operands' values, which `infer` reads.
  bool sizes_from_values = false;
};

/// An operator's definition, with its type erased.
struct Op {
  std::string_view name;
  OpKind kind = OpKind::view;
  int inputs = 1;
  Traits traits = {};
  void (*infer)(Words, Call&) = nullptr;
  Term (*emit)(Words, Expression&) = nullptr;
  void (*run)(Words, const KernelArguments&) = nullptr;
  Saves (*saves)(int) = nullptr;
  void (*gradient)(Words, Backward&) = nullptr;
  /// Shows encoded attributes to a visitor.
  void (*read_fields)(Words, FieldVisitor&) = nullptr;
  /// Shows the default attributes to a visitor, and encodes what it leaves in them.
  WordBuffer (*write_fields)(FieldVisitor&) = nullptr;
};

template <class D>
constexpr Op make_op() {
  Op op{.name = D::name, .inputs = D::inputs};
  if constexpr (requires { D::traits; }) {
    op.traits = D::traits;
  }
  op.infer = [](Words words, Call& call) { decode_fields<D>(words).infer(call); };
  if constexpr (requires { &D::emit; }) {
    op.kind = OpKind::elementwise;
    op.emit = [](Words words, Expression& e) { return decode_fields<D>(words).emit(e); };
  } else if constexpr (requires { &D::run; }) {
    op.kind = op.traits.on_host ? OpKind::host : OpKind::kernel;
    op.run = [](Words words, const KernelArguments& a) { decode_fields<D>(words).run(a); };
  }
  if constexpr (requires { &D::saves; }) {
    op.saves = &D::saves;
  }
  if constexpr (requires(const D& d, Backward& b) { d.gradient(b); }) {
    op.gradient = [](Words words, Backward& b) { decode_fields<D>(words).gradient(b); };
  } else if constexpr (requires { &D::gradient; }) {
    // Input 0 comes last, so that its kernel is the one that the next step can fuse with.
    op.gradient = [](Words words, Backward& b) {
      const D definition = decode_fields<D>(words);
      for (int i = b.input_count(); i-- > 0;) {
        if (b.needs(i)) {
          b.set(i, definition.gradient(b, i));
        }
      }
    };
  }
  op.read_fields = [](Words words, FieldVisitor& visitor) {
    D definition = decode_fields<D>(words);
    visit_fields(definition, visitor);
  };
  op.write_fields = [](FieldVisitor& visitor) {
    D definition;
    visit_fields(definition, visitor);
    return encode_fields(definition);
  };
  return op;
}

/// The record of the operator that `Definition` defines.
template <class Definition>
inline constexpr Op op = make_op<Definition>();

/// The records of a family's operators, for the registry.
using OpList = std::span<const Op* const>;
template <class... Definitions>
inline constexpr std::array<const Op*, sizeof...(Definitions)> op_list = {&op<Definitions>...};

/// Whether the caller will replace its first input with the result, as in `x += y`.
enum class FirstInput : bool { kept, replaced };

/// The one way to call an operator. It checks the arguments, infers the outputs and writes the
/// tape, and then runs the arithmetic or, in a hybrid region, defers it.
Results apply(const Op& op, Words attributes, std::span<const Tensor* const> inputs,
              FirstInput first = FirstInput::kept);

/// Applies `definition`, and returns all of its outputs.
template <class Definition, std::same_as<Tensor>... Inputs>
Results apply_all(Definition definition, const Inputs&... inputs) {
  const std::array<const Tensor*, sizeof...(Inputs)> pointers = {&inputs...};
  return apply(op<Definition>, encode_fields(definition), pointers);
}

/// Applies `definition`, and returns its first output.
template <class Definition, std::same_as<Tensor>... Inputs>
Tensor apply(Definition definition, const Inputs&... inputs) {
  return std::move(apply_all(std::move(definition), inputs...)[0]);
}

/// Applies `definition` to a list, and returns its first output.
template <class Definition>
Tensor apply(Definition definition, std::span<const Tensor> inputs) {
  SmallVector<const Tensor*, 8> pointers;
  for (const Tensor& input : inputs) {
    pointers.push_back(&input);
  }
  return std::move(apply(op<Definition>, encode_fields(definition), pointers)[0]);
}

/// `target = apply(definition, target, inputs...)`, in place if nothing else can see the memory.
template <class Definition, std::same_as<Tensor>... Inputs>
Tensor& update(Definition definition, Tensor& target, const Inputs&... inputs) {
  const std::array<const Tensor*, 1 + sizeof...(Inputs)> pointers = {&target, &inputs...};
  return target = std::move(
             apply(op<Definition>, encode_fields(definition), pointers, FirstInput::replaced)[0]);
}

}  // namespace glueball::engine
