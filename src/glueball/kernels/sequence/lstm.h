#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"
#include "glueball/kernels/pack_cache.h"

// The recurrent part of an LSTM over a whole sequence, shared out by samples or by units. Arrays
// are dense unless they say otherwise. A sequence is (steps, batch, units), or has four times the
// units if it holds the input, forget, cell and output gates. A state is (batch, units).

namespace glueball::kernels {

/// What both directions of the arithmetic need. The batch and the units are not empty.
struct Lstm {
  /// Float32 or float64.
  DType dtype = DType::float32;
  std::int64_t steps = 0;
  std::int64_t batch = 0;
  std::int64_t units = 0;
  /// Whether the last step comes first.
  bool reverse = false;
  /// Of (4 * units, units), with these strides, and where packed copies of it may be kept.
  const void* weight = nullptr;
  std::int64_t gate_stride = 0;
  std::int64_t unit_stride = 0;
  PackCache* packs = nullptr;
  /// Of (steps, batch), or null for all true. Any other step keeps the state, and has zero gates.
  const bool* is_real = nullptr;
  /// The memory before the first step.
  const void* first_memory = nullptr;
};

/// The sequences and the last state, in the order of the operator's outputs.
template <class Sequence, class State>
struct LstmResults {
  Sequence hidden;
  State last_hidden;
  State last_memory;
  Sequence memory;
  /// After their activations.
  Sequence gates;
};

/// Runs the steps. `inputs` is what each step's input adds to its gates.
void lstm(const Lstm& lstm, const void* inputs, const void* first_hidden,
          const LstmResults<void*, void*>& out);

/// A sequence with any strides, but 0 or 1 along its last axis.
struct StridedSequence {
  const void* data = nullptr;
  std::int64_t step_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t unit_stride = 0;
};

/// What `lstm_gradients` reads and writes.
struct LstmGradients {
  /// As `lstm` left them.
  const void* gates;
  const void* memory;
  /// The gradient of each of its results.
  LstmResults<StridedSequence, const void*> given;
  /// The gradients of its inputs and of the first state.
  void* inputs;
  void* first_hidden;
  void* first_memory;
};

/// Goes back through the steps.
void lstm_gradients(const Lstm& lstm, const LstmGradients& arrays);

}  // namespace glueball::kernels
