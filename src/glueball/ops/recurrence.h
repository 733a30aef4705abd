#pragma once

#include "glueball/base/function_ref.h"
#include "glueball/engine/tensor.h"

// The arithmetic of recurrent layers, over plain tensors. A sequence is (steps, batch, features).

namespace glueball {

/// What one step computes. An LSTM's gates are input, forget, cell and output, and its state is
/// `[h, c]`. A GRU's are reset, update and new, and its reset gate scales `h2h(h)`, bias included.
enum class CellKind : std::uint8_t { tanh, relu, lstm, gru };

/// How many gates are stacked in the weights.
constexpr int gate_count(CellKind kind) {
  return kind == CellKind::lstm ? 4 : (kind == CellKind::gru ? 3 : 1);
}

/// How many tensors the state has. The first is the output.
constexpr int state_count(CellKind kind) { return kind == CellKind::lstm ? 2 : 1; }

/// One cell, for one direction of one layer.
struct Cell {
  CellKind kind = CellKind::tanh;
  /// Of shapes (gates * units, features) and (gates * units, the size of the output).
  Tensor i2h_weight;
  Tensor h2h_weight;
  /// Of shape (gates * units,). Both may be undefined.
  Tensor i2h_bias;
  Tensor h2h_bias;
  /// If defined, it is (the size of the output, units) and maps each `h`.
  Tensor projection;
};

/// Options of `unroll`.
struct RecurrenceOptions {
  /// Each sample's number of real steps. Later steps give zeros, and leave its state alone.
  Tensor lengths;
  /// Goes from each sample's last real step to its first. The outputs keep the input's order.
  bool reverse = false;
};

/// What a recurrence gives for a whole sequence.
struct Unrolled {
  /// Each step's output, in the layout of the input.
  Tensor outputs;
  /// The state after each sample's last real step.
  Tensors state;
};

/// The state after one step of `cell` on `x`, which is (batch, features).
Tensors step_cell(const Cell& cell, const Tensor& x, const Tensors& state);

/// Runs `cell` over the sequence `x`, with one product for the inputs of all steps.
Unrolled unroll(const Cell& cell, const Tensor& x, Tensors state,
                const RecurrenceOptions& options = {});

/// A cell of another kind.
struct CustomCell {
  /// What can be computed for all steps at once, from the whole sequence.
  FunctionRef<Tensor(const Tensor& x)> prepare;
  /// The next state, whose first tensor is the output, from one step's slice of that.
  FunctionRef<Tensors(const Tensor& prepared, const Tensors& state)> step;
};

/// The same for such a cell.
Unrolled unroll(const CustomCell& cell, const Tensor& x, Tensors state,
                const RecurrenceOptions& options = {});

}  // namespace glueball
