#pragma once

#include "glueball/engine/op.h"
#include "glueball/ops/recurrence.h"

// The primitive behind `unroll` for an LSTM. Users do not include it.

namespace glueball {

/// The recurrent part of an LSTM, in one float dtype.
struct LstmOperands {
  /// What each step's input and the biases add to the gates: (steps, batch, 4 * units).
  Tensor inputs;
  /// The first state, each of (batch, units).
  Tensor hidden;
  Tensor memory;
  /// Of (4 * units, units).
  Tensor weight;
  /// Bools of (steps, batch, 1), or undefined for all true. Any other step keeps the state.
  Tensor is_real;
  bool reverse = false;
};

/// Runs all the steps as one primitive. The output of a step that is not real is the kept state.
Unrolled unroll_lstm(const LstmOperands& x);

/// The same as a `scan` of several operators a step. It stands beside the cells in recurrence.cpp.
Unrolled scan_lstm(const LstmOperands& x);

/// The operators of this file, for the registry.
engine::OpList lstm_ops();

}  // namespace glueball
