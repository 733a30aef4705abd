#include "glueball/ops/recurrence.h"

#include "glueball/base/fail.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/lstm.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/shape.h"

// Each statement makes one tape node or a chain of them. C++ leaves the order of a call's arguments
// open, and the order on the tape is the order in which gradients are summed.

namespace glueball {
namespace {

Tensor affine(const Tensor& x, const Tensor& matrix, const Tensor& bias) {
  Tensor product = matmul(x, matrix);
  if (bias.defined()) {
    product += bias;
  }
  return product;
}

Tensors advance_lstm(const Tensor& sum, const Tensor& last_memory) {
  const Tensors gates = split(sum, 4, -1);
  const Tensor admitted = sigmoid(gates[0]);
  const Tensor added = admitted * tanh(gates[2]);
  const Tensor memory = sigmoid(gates[1]) * last_memory + added;
  const Tensor shown = sigmoid(gates[3]);
  return {shown * tanh(memory), memory};
}

Tensor advance_gru(const Tensor& from_input, const Tensor& from_state, const Tensor& last) {
  const Tensors x = split(from_input, 3, -1);
  const Tensors h = split(from_state, 3, -1);
  const Tensor candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
  const Tensor kept = sigmoid(x[1] + h[1]);
  return candidate + kept * (last - candidate);
}

Tensors advance(CellKind kind, const Tensor& from_input, const Tensor& from_state,
                const Tensors& state) {
  if (kind == CellKind::gru) {
    return {advance_gru(from_input, from_state, state[0])};
  }
  const Tensor sum = from_state + from_input;
  if (kind == CellKind::lstm) {
    return advance_lstm(sum, state[1]);
  }
  return {kind == CellKind::relu ? relu(sum) : tanh(sum)};
}

/// A cell's weights, arranged once for all steps.
class Stepper {
 public:
  Stepper(const Cell& cell, const Tensors& state)
      : kind_(cell.kind), input_bias_(cell.i2h_bias), state_bias_(cell.h2h_bias) {
    if (std::ssize(state) != state_count(kind_)) {
      fail("the state of this cell has {} tensors, not {}", state_count(kind_), state.size());
    }
    // Only a GRU does more with its two projections than add them.
    if (kind_ != CellKind::gru && state_bias_.defined()) {
      input_bias_ = input_bias_.defined() ? input_bias_ + state_bias_ : state_bias_;
      state_bias_ = {};
    }
    state_matrix_ = transpose(cell.h2h_weight);
    input_matrix_ = transpose(cell.i2h_weight);
    if (cell.projection.defined()) {
      output_matrix_ = transpose(cell.projection);
    }
  }

  Tensor project(const Tensor& x) const { return affine(x, input_matrix_, input_bias_); }

  Tensors step(const Tensor& from_input, const Tensors& state) const {
    Tensors next = advance(kind_, from_input, affine(state[0], state_matrix_, state_bias_), state);
    if (output_matrix_.defined()) {
      next[0] = matmul(next[0], output_matrix_);
    }
    return next;
  }

 private:
  CellKind kind_;
  Tensor input_bias_;
  Tensor state_bias_;
  Tensor input_matrix_;
  Tensor state_matrix_;
  Tensor output_matrix_;
};

using Step = FunctionRef<Tensors(const Tensor& prepared, const Tensors& state)>;

/// The output of a step that is not real is the state that it keeps.
Unrolled scan_steps(Step step, const Tensor& prepared, Tensors state, const Tensor& is_real,
                    bool reverse) {
  const auto body = [&](const Tensors& now, const Tensors& items) {
    Scanned next = {.state = step(items[0], now)};
    for (std::size_t i = 0; is_real.defined() && i < now.size(); ++i) {
      next.state.at(i) = where(items[1], next.state.at(i), now[i]);
    }
    next.outputs = {next.state.at(0)};
    return next;
  };
  const Tensors sequences = is_real.defined() ? Tensors{prepared, is_real} : Tensors{prepared};
  Scanned all = scan(body, std::move(state), sequences, {.reverse = reverse});
  return {all.outputs[0], std::move(all.state)};
}

/// Calls `run(x, is_real)` with the steps beyond `lengths` cleared, and clears its outputs there.
Unrolled within_lengths(const Tensor& x, const Tensors& state, const Tensor& lengths,
                        FunctionRef<Unrolled(const Tensor&, const Tensor&)> run) {
  if (x.rank() != 3 || state.empty()) {
    fail("unroll: takes (steps, batch, features) and a state, but was given {} and {} tensors",
         x.shape(), state.size());
  }
  if (!lengths.defined()) {
    return run(x, {});
  }
  const Tensor is_real = expand_dims(transpose(sequence_mask(lengths, x.size(0))), -1);
  // Padding may hold anything, and a NaN there would reach the weights' gradients.
  Unrolled all = run(where(is_real, x, 0), is_real);
  all.outputs = where(is_real, all.outputs, 0);
  return all;
}

}  // namespace

Unrolled scan_lstm(const LstmOperands& x) {
  const Tensor matrix = transpose(x.weight);
  const auto step = [&](const Tensor& item, const Tensors& now) {
    return advance_lstm(matmul(now[0], matrix) + item, now[1]);
  };
  return scan_steps(step, x.inputs, {x.hidden, x.memory}, x.is_real, x.reverse);
}

Tensors step_cell(const Cell& cell, const Tensor& x, const Tensors& state) {
  const Stepper stepper(cell, state);
  return stepper.step(stepper.project(x), state);
}

Unrolled unroll(const Cell& cell, const Tensor& x, Tensors state,
                const RecurrenceOptions& options) {
  const Stepper stepper(cell, state);
  if (cell.kind == CellKind::lstm && !cell.projection.defined()) {
    return within_lengths(x, state, options.lengths, [&](const Tensor& real, const Tensor& mask) {
      return unroll_lstm(
          {stepper.project(real), state[0], state[1], cell.h2h_weight, mask, options.reverse});
    });
  }
  const auto project = [&](const Tensor& inputs) { return stepper.project(inputs); };
  const auto step = [&](const Tensor& item, const Tensors& now) { return stepper.step(item, now); };
  return unroll(CustomCell{project, step}, x, std::move(state), options);
}

Unrolled unroll(const CustomCell& cell, const Tensor& x, Tensors state,
                const RecurrenceOptions& options) {
  return within_lengths(x, state, options.lengths, [&](const Tensor& real, const Tensor& mask) {
    return scan_steps(cell.step, cell.prepare(real), std::move(state), mask, options.reverse);
  });
}

}  // namespace glueball
