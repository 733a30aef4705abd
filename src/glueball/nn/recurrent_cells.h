#pragma once

#include "glueball/nn/block.h"
#include "glueball/ops/recurrence.h"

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

/// One step of a recurrence. It takes `(x, state)`, where `x` is (batch, in_units) and `state` is a
/// list of (batch, units), by default zeros. It returns `(output, state)`.
class RecurrentCell : public Block {
 public:
  using Options = CellOptions;

  std::string settings() const override;
  /// The size of the output, and of each part of the state.
  std::int64_t units() const { return units_; }
  /// The number of tensors in the state. The first is the output.
  std::size_t state_count() const { return glueball::state_count(kind_); }

  /// A state of zeros.
  Tensors begin_state(Size batch_size) const;
  /// Runs over a whole sequence, with one product for the inputs of all steps. It calls no hooks.
  Unrolled unroll(const Tensor& x, const UnrollOptions& options = {}) const;

 protected:
  RecurrentCell(std::string_view name, CellKind kind, std::int64_t units, const Options& options);
  Tree forward_tree(const Arguments& arguments) override;

 private:
  /// The parameters' values, once they fit `x`, whose last axis is the features.
  Cell weights_for(const Tensor& x) const;
  /// `state` once it fits `x`, whose last axis but one is the batch. If it is empty, zeros.
  Tensors state_for(const Tensor& x, const Tensors& state) const;

  CellKind kind_;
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
      : RecurrentCell("RNNCell",
                      activation == RNNActivation::relu ? CellKind::relu : CellKind::tanh, units,
                      options),
        activation_(activation) {}
  std::string settings() const override;

 private:
  RNNActivation activation_;
};

/// Long short-term memory, with the gates input, forget, cell and output. The state is `[h, c]`.
class LSTMCell : public RecurrentCell {
 public:
  explicit LSTMCell(std::int64_t units, const Options& options = {})
      : RecurrentCell("LSTMCell", CellKind::lstm, units, options) {}
};

/// A gated recurrent unit, with the gates reset, update and new. The reset gate scales `h2h(h)`,
/// bias included. The state is `[h]`.
class GRUCell : public RecurrentCell {
 public:
  explicit GRUCell(std::int64_t units, const Options& options = {})
      : RecurrentCell("GRUCell", CellKind::gru, units, options) {}
};

}  // namespace glueball::nn
