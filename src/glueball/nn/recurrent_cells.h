#pragma once

#include "glueball/nn/block.h"

namespace glueball::nn {

/// The order of a sequence's axes: time, batch and channels, or the batch first.
enum class SequenceLayout : std::uint8_t { tnc, ntc };

/// The nonlinearity of an `RNNCell`.
enum class RNNActivation : std::uint8_t { tanh, relu };

/// Options of `RNNCell`, `LSTMCell` and `GRUCell`.
struct CellOptions {
  /// The size of the input's last axis. By default the first input gives it.
  std::optional<std::int64_t> in_units;
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  Initializer bias_init = init::Constant(0);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Options of `RecurrentCell::unroll`.
struct UnrollOptions {
  /// By default zeros.
  Tensors state;
  /// Each sample's number of real steps. Later steps give zeros, and leave its state alone.
  Tensor lengths;
  SequenceLayout layout = SequenceLayout::tnc;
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

/// One step of a recurrence. It takes `(x, state)`, where `x` is (batch, in_units) and `state` is a
/// list of (batch, units), by default zeros. It returns `(output, state)`.
class RecurrentCell : public Block {
 public:
  using Options = CellOptions;

  std::string settings() const override;
  /// The size of the output, and of each part of the state.
  std::int64_t units() const { return units_; }
  /// The number of tensors in the state. The first is the output.
  std::size_t state_count() const { return form_.states; }

  /// A state of zeros.
  Tensors begin_state(Size batch_size) const;
  /// Runs over a whole sequence, with one product for the inputs of all steps. It calls no hooks.
  Unrolled unroll(const Tensor& x, const UnrollOptions& options = {}) const;

 protected:
  /// What sets one kind of cell's parameters apart.
  struct Form {
    std::string_view name;
    std::int64_t gates = 1;
    std::size_t states = 1;
    /// Whether the cell only adds its two projections, so that the input's can take both biases.
    bool sums_projections = true;
  };

  RecurrentCell(const Form& form, std::int64_t units, const Options& options);
  Tree forward_tree(const Arguments& arguments) override;
  /// The next state, from the projections of the input and of the last output.
  virtual Tensors advance(const Tensor& from_input, const Tensor& from_state,
                          const Tensors& state) const = 0;

 private:
  class Recurrence;

  Form form_;
  std::int64_t units_;

 public:
  /// Of shapes (gates * units, in_units) and (gates * units, units), with the gates stacked.
  const Parameter i2h_weight;
  const Parameter h2h_weight;
  /// Of shape (gates * units,), or undefined.
  const Parameter i2h_bias;
  const Parameter h2h_bias;
};

/// `h = activation(i2h(x) + h2h(h))`. The state is `[h]`.
class RNNCell : public RecurrentCell {
 public:
  explicit RNNCell(std::int64_t units, const Options& options = {})
      : RNNCell(units, RNNActivation::tanh, options) {}
  RNNCell(std::int64_t units, RNNActivation activation, const Options& options = {})
      : RecurrentCell({.name = "RNNCell"}, units, options), activation_(activation) {}
  std::string settings() const override;

 private:
  Tensors advance(const Tensor& from_input, const Tensor& from_state,
                  const Tensors& state) const override;

  RNNActivation activation_;
};

/// Long short-term memory, with the gates input, forget, cell and output. The state is `[h, c]`.
class LSTMCell : public RecurrentCell {
 public:
  explicit LSTMCell(std::int64_t units, const Options& options = {})
      : RecurrentCell({.name = "LSTMCell", .gates = 4, .states = 2}, units, options) {}

 private:
  Tensors advance(const Tensor& from_input, const Tensor& from_state,
                  const Tensors& state) const override;
};

/// A gated recurrent unit, with the gates reset, update and new. The reset gate scales `h2h(h)`,
/// bias included. The state is `[h]`.
class GRUCell : public RecurrentCell {
 public:
  explicit GRUCell(std::int64_t units, const Options& options = {})
      : RecurrentCell({.name = "GRUCell", .gates = 3, .sums_projections = false}, units, options) {}

 private:
  Tensors advance(const Tensor& from_input, const Tensor& from_state,
                  const Tensors& state) const override;
};

}  // namespace glueball::nn
