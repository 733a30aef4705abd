#pragma once

#include "glueball/nn/recurrent_cells.h"

namespace glueball::nn {

/// Options of `RNN`, `LSTM` and `GRU`.
struct RecurrentOptions {
  std::int64_t layers = 1;
  /// Adds to each layer a cell that runs backwards, whose outputs follow on the last axis.
  bool bidirectional = false;
  /// The rate at which the outputs of each layer but the last are dropped in training.
  double dropout = 0;
  SequenceLayout layout = SequenceLayout::tnc;
  /// The size of the input's last axis. By default the first input gives it.
  std::optional<std::int64_t> in_units;
  bool use_bias = true;
  Initializer weight_init = init::Xavier();
  Initializer bias_init = init::Constant(0);
  DType dtype = DType::float32;
  /// Where the parameters are kept. By default the layer has a store of its own.
  std::optional<Path> params;
};

/// Stacked cells, named "l0", "l1" and so on, and "r0", "r1" for those that run backwards. It takes
/// `(x, state, lengths)`, the last two optional and as for `unroll`, and returns `(outputs,
/// state)`. In either layout the state is a list of (layers * directions, batch, units).
class Recurrent : public Block {
 public:
  using Options = RecurrentOptions;

  std::string settings() const override;
  /// A state of zeros.
  Tensors begin_state(Size batch_size) const;

 protected:
  using MakeCell = FunctionRef<std::shared_ptr<RecurrentCell>(const CellOptions&)>;

  Recurrent(std::string_view name, const Options& options, MakeCell make_cell);
  Tree forward_tree(const Arguments& arguments) override;

 private:
  std::string cell_name(std::size_t index) const;
  /// For each cell, its share of `state`, which may be none.
  std::vector<Tensors> state_by_cell(const Tree& state, Size batch_size) const;

  std::size_t directions_;
  double dropout_;
  SequenceLayout layout_;
  std::vector<std::shared_ptr<RecurrentCell>> cells_;
};

/// `RNNCell` as a layer over sequences.
class RNN : public Recurrent {
 public:
  explicit RNN(std::int64_t units, const Options& options = {})
      : RNN(units, RNNActivation::tanh, options) {}
  RNN(std::int64_t units, RNNActivation activation, const Options& options = {});
};

/// `LSTMCell` as a layer over sequences.
class LSTM : public Recurrent {
 public:
  explicit LSTM(std::int64_t units, const Options& options = {});
};

/// `GRUCell` as a layer over sequences.
class GRU : public Recurrent {
 public:
  explicit GRU(std::int64_t units, const Options& options = {});
};

}  // namespace glueball::nn
