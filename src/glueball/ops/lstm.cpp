#include "glueball/ops/lstm.h"

#include "glueball/engine/thread_state.h"
#include "glueball/kernels/sequence/lstm.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/definition.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/optional_input.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball {
namespace {

/// The outputs of `Lstm`. The last two are there for its gradient.
enum Output : std::uint8_t { all_hidden, last_hidden, last_memory, all_memory, all_gates };
constexpr int output_count = 5;

/// An operator whose inputs are a sequence of gates, the first memory and the weight, then
/// `own_inputs` others, and then perhaps the mask of the real steps.
template <int own_inputs>
struct OverSteps {
  static constexpr int inputs = engine::variadic;
  static constexpr int mask_input = 3 + own_inputs;
  bool reverse = false;
  void fields(auto& field) { field("reverse", reverse); }

  struct Shapes {
    Dims gates;
    Dims sequence;
    Dims state;
  };

  static void expect(Call& call, int i, const Dims& dims, DType dtype) {
    if (call.input(i).dtype != dtype) {
      fail<TypeError>("{}: input {} must be {}, not {}", call.name(), i, dtype,
                      call.input(i).dtype);
    }
    if (call.input(i).dims != dims) {
      fail("{}: input {} must have the shape {}, not {}", call.name(), i, dims, call.input(i).dims);
    }
  }

  static void expect_dense(Call& call, int i, const Dims& dims) {
    expect(call, i, dims, call.input(0).dtype);
    call.require(i, Order::row_major);
  }

  static Shapes check(Call& call) {
    if (call.input_count() != mask_input && call.input_count() != mask_input + 1) {
      fail("{}: takes {} or {} tensors, not {}", call.name(), +mask_input, mask_input + 1,
           call.input_count());
    }
    const Layout& gates = call.input(0);
    if (!is_floating(gates.dtype) || gates.rank() != 3 || gates.dims[2] % 4 != 0) {
      fail("{}: takes floats of (steps, batch, 4 * units), not {}", call.name(), to_string(gates));
    }
    const std::int64_t units = gates.dims[2] / 4;
    Shapes shapes = {gates.dims, {gates.dims[0], gates.dims[1], units}, {gates.dims[1], units}};
    expect_dense(call, 0, shapes.gates);
    expect_dense(call, 1, shapes.state);
    expect(call, 2, {4 * units, units}, gates.dtype);
    if (call.input_count() > mask_input) {
      expect(call, mask_input, {gates.dims[0], gates.dims[1], 1}, DType::boolean);
      call.require(mask_input, Order::row_major);
    }
    return shapes;
  }

  kernels::Lstm problem(const KernelArguments& a) const {
    const Dims& gates = a.inputs[0].dims();
    const Array& weight = a.inputs[2];
    const bool masked = std::ssize(a.inputs) > mask_input;
    return {.dtype = weight.dtype(),
            .steps = gates[0],
            .batch = gates[1],
            .units = gates[2] / 4,
            .reverse = reverse,
            .weight = weight.bytes,
            .gate_stride = weight.strides()[0],
            .unit_stride = weight.strides()[1],
            .packs = weight.packs,
            .is_real = masked ? a.inputs[mask_input].template data<bool>() : nullptr,
            .first_memory = a.inputs[1].bytes};
  }
};

/// The gradients of the inputs to the gates, of the first hidden state and of the first memory.
/// Its own inputs are the sequence of memories, and then the gradient of each output of `Lstm`.
struct LstmGradient : OverSteps<1 + output_count> {
  static constexpr auto name = "lstm_gradient";
  static constexpr int first_given = 4;

  static void infer(Call& call) {
    const Shapes shapes = check(call);
    const DType dtype = call.input(0).dtype;
    expect_dense(call, 3, shapes.sequence);
    expect_dense(call, first_given + last_hidden, shapes.state);
    expect_dense(call, first_given + last_memory, shapes.state);
    // An output that nothing used has one zero for a gradient, which must not be spread out.
    for (const Output output : {all_hidden, all_memory, all_gates}) {
      const int i = first_given + output;
      expect(call, i, output == all_gates ? shapes.gates : shapes.sequence, dtype);
      if (const std::int64_t stride = call.input(i).strides[2]; stride != 0 && stride != 1) {
        call.require(i, Order::row_major);
      }
    }
    call.output(dtype, shapes.gates);
    call.output(dtype, shapes.state);
    call.output(dtype, shapes.state);
  }

  void run(const KernelArguments& a) const {
    const std::span<const Array> given = a.inputs.subspan(first_given);
    const auto strided = [&](Output output) {
      const Dims& strides = given[output].strides();
      return kernels::StridedSequence{given[output].bytes, strides[0], strides[1], strides[2]};
    };
    kernels::lstm_gradients(
        problem(a), {.gates = a.inputs[0].bytes,
                     .memory = a.inputs[3].bytes,
                     .given = {strided(all_hidden), given[last_hidden].bytes,
                               given[last_memory].bytes, strided(all_memory), strided(all_gates)},
                     .inputs = a.outputs[0].bytes,
                     .first_hidden = a.outputs[1].bytes,
                     .first_memory = a.outputs[2].bytes});
  }
};

/// What the gradient of `Lstm` starts from, in at least float32.
struct Recorded {
  Tensor gates;
  Tensor first_memory;
  Tensor weight;
  Tensor memory;
  /// By `Output`.
  Tensors given;
  Tensor is_real;
  bool reverse = false;

  /// The state before each step, from the first one and the one after each.
  Tensor before_each(const Tensor& first, const Tensor& after) const {
    const Tensor edge = expand_dims(first, 0);
    return reverse ? concat({after, edge})[Slice(1, {})] : concat({edge, after})[Slice({}, -1)];
  }
};

Tensors run_backwards(const Recorded& x) {
  const Tensors& g = x.given;
  const engine::Results results =
      apply_with_optional(LstmGradient{{x.reverse}}, x.is_real, x.gates, x.first_memory, x.weight,
                          x.memory, g[0], g[1], g[2], g[3], g[4]);
  return {results.begin(), results.end()};
}

/// The same bits as `run_backwards` gives, by operators that can be differentiated in turn.
Tensors unroll_backwards(const Recorded& x) {
  Tensors sequences = {x.gates,
                       x.given[all_gates],
                       x.given[all_hidden],
                       x.given[all_memory],
                       tanh(x.memory),
                       x.before_each(x.first_memory, x.memory)};
  if (x.is_real.defined()) {
    sequences.push_back(x.is_real);
  }
  const auto step = [&](const Tensors& later, const Tensors& items) -> Scanned {
    const auto if_real = [&](const Tensor& value, const Operand& otherwise) {
      return x.is_real.defined() ? where(items.back(), value, otherwise) : value;
    };
    const Tensors gates = split(items[0], 4, -1);
    const Tensor& squashed = items[4];
    const Tensor dh = items[2] + later[0];
    const Tensor carried = items[3] + later[1];
    const Tensor shown = dh * gates[3];
    const Tensor dc = carried + shown * (1 - squashed * squashed);
    const Tensor from_cell =
        concat({dc * gates[2], dc * items[5], dc * gates[0], dh * squashed}, -1);
    const Tensor derivatives = concat({gates[0] * (1 - gates[0]), gates[1] * (1 - gates[1]),
                                       1 - gates[2] * gates[2], gates[3] * (1 - gates[3])},
                                      -1);
    const Tensor slopes = if_real((items[1] + from_cell) * derivatives, 0);
    return {{if_real(matmul(slopes, x.weight), dh), if_real(dc * gates[1], carried)}, {slopes}};
  };
  const Scanned all =
      scan(step, {x.given[last_hidden], x.given[last_memory]}, sequences, {.reverse = !x.reverse});
  return {all.outputs[0], all.state[0], all.state[1]};
}

/// Its own input is the first hidden state.
struct Lstm : OverSteps<1> {
  static constexpr auto name = "lstm";

  static void infer(Call& call) {
    const Shapes shapes = check(call);
    expect_dense(call, 3, shapes.state);
    for (const Dims& dims :
         {shapes.sequence, shapes.state, shapes.state, shapes.sequence, shapes.gates}) {
      call.output(call.input(0).dtype, dims);
    }
  }

  void run(const KernelArguments& a) const {
    const std::span<const Array> out = a.outputs;
    kernels::lstm(problem(a), a.inputs[0].bytes, a.inputs[3].bytes,
                  {out[0].bytes, out[1].bytes, out[2].bytes, out[3].bytes, out[4].bytes});
  }

  static Saves saves(int input) {
    const Saves always = Saves::input(1) | Saves::input(2) | Saves::input(mask_input) |
                         Saves::output(all_memory) | Saves::output(all_gates);
    return input == 2 ? always | Saves::input(3) | Saves::output(all_hidden) : always;
  }

  void gradient(Backward& b) const {
    Recorded x = {.gates = widen(b.output(all_gates)),
                  .first_memory = widen(b.input(1)),
                  .weight = widen(b.input(2)),
                  .memory = widen(b.output(all_memory)),
                  .is_real = b.input_count() > mask_input ? b.input(mask_input) : Tensor(),
                  .reverse = reverse};
    for (int output = 0; output < output_count; ++output) {
      x.given.push_back(widen(b.grad(output)));
    }
    const Tensors found = engine::thread_state.recording ? unroll_backwards(x) : run_backwards(x);
    b.set(0, found[0]);
    b.set(1, found[2]);
    b.set(3, found[1]);
    if (b.needs(2)) {
      const Tensor earlier = flatten(widen(x.before_each(b.input(3), b.output(all_hidden))), 0, 1);
      b.set(2, matmul(transpose(flatten(found[0], 0, 1)), earlier));
    }
  }
};

}  // namespace

Unrolled unroll_lstm(const LstmOperands& x) {
  const engine::Results results =
      apply_with_optional(Lstm{{x.reverse}}, x.is_real, x.inputs, x.memory, x.weight, x.hidden);
  return {results[all_hidden], {results[last_hidden], results[last_memory]}};
}

engine::OpList lstm_ops() { return engine::op_list<Lstm, LstmGradient>; }

}  // namespace glueball
