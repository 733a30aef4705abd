#include "glueball/nn/recurrent.h"

#include "glueball/base/fail.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"

namespace glueball::nn {

Recurrent::Recurrent(std::string_view name, const Options& options, MakeCell make_cell)
    : Block(options.params),
      directions_(options.bidirectional ? 2 : 1),
      dropout_(dropout_rate(fmt::format("{}: dropout", name), options.dropout)),
      layout_(options.layout) {
  if (positive(fmt::format("{}: layers", name), options.layers) == 1 && dropout_ > 0) {
    fail("{}: dropout is between layers, but there is only one; put a Dropout after it", name);
  }
  CellOptions cell = {.in_units = options.in_units,
                      .use_bias = options.use_bias,
                      .weight_init = options.weight_init,
                      .bias_init = options.bias_init,
                      .dtype = options.dtype};
  for (std::int64_t layer = 0; layer < options.layers; ++layer) {
    for (std::size_t direction = 0; direction < directions_; ++direction) {
      const std::string place = cell_name(cells_.size());
      cell.params = params() / place;
      add(place, cells_.emplace_back(make_cell(cell)));
    }
    cell.in_units = cells_.back()->units() * static_cast<std::int64_t>(directions_);
  }
}

std::string Recurrent::cell_name(std::size_t index) const {
  return fmt::format("{}{}", index % directions_ == 0 ? 'l' : 'r', index / directions_);
}

std::string Recurrent::settings() const {
  return fmt::format("{}, layers={}{}{}, layout={}", cells_[0]->units(),
                     cells_.size() / directions_, directions_ == 2 ? ", bidirectional" : "",
                     dropout_setting(dropout_), layout_ == SequenceLayout::tnc ? "TNC" : "NTC");
}

Tensors Recurrent::begin_state(Size batch_size) const {
  const RecurrentCell& cell = *cells_[0];
  return {cell.state_count(),
          zeros({cells_.size(), batch_size, cell.units()}, cell.h2h_weight.dtype())};
}

std::vector<Tensors> Recurrent::state_by_cell(const Tree& state, Size batch_size) const {
  std::vector<Tensors> by_cell(cells_.size());
  if (state.is_none()) {
    return by_cell;
  }
  const Shape wanted = {std::ssize(cells_), batch_size, cells_[0]->units()};
  for (const Tensor& part : tensors_argument(*this, "state", state, cells_[0]->state_count())) {
    if (part.shape() != wanted) {
      fail(
          "{}: the state must be (layers * directions, batch, units), which is {}, but has the "
          "shape {}",
          label(), wanted, dims_of(part));
    }
    const Tensors slices = unstack(part);
    for (std::size_t i = 0; i < slices.size(); ++i) {
      by_cell[i].push_back(slices[i]);
    }
  }
  return by_cell;
}

Tree Recurrent::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), signature::recurrent(), 2);
  Tensor x = tensor_argument(*this, "x", given[0]);
  const Tensor lengths = optional_tensor_argument(*this, "lengths", given[2]);
  const int time_axis = check_sequence(*this, x, layout_, lengths);
  const std::vector<Tensors> initial = state_by_cell(given[1], x.size(1 - time_axis));

  std::vector<Tensors> last(cells_[0]->state_count());
  for (std::size_t first = 0; first < cells_.size(); first += directions_) {
    const Tensor input = first == 0 ? x : dropout_in_training(x, dropout_);
    Tensors outputs;
    for (std::size_t i = first; i < first + directions_; ++i) {
      if (&child(*this, cell_name(i)) != cells_[i].get()) {
        fail("{}: its cell {} was replaced; tie or set the parameters instead", label(),
             cell_name(i));
      }
      const Unrolled unrolled = cells_[i]->unroll(
          input,
          {.state = initial[i], .lengths = lengths, .layout = layout_, .reverse = i > first});
      outputs.push_back(unrolled.outputs);
      for (std::size_t part = 0; part < last.size(); ++part) {
        last[part].push_back(unrolled.state[part]);
      }
    }
    x = directions_ == 1 ? outputs[0] : concat(outputs, -1);
  }
  Tensors state;
  for (const Tensors& part : last) {
    state.push_back(stack(part));
  }
  return Tree::tuple({x, state});
}

RNN::RNN(std::int64_t units, RNNActivation activation, const Options& options)
    : Recurrent("RNN", options, [&](const CellOptions& cell) {
        return std::make_shared<RNNCell>(units, activation, cell);
      }) {}

LSTM::LSTM(std::int64_t units, const Options& options)
    : Recurrent("LSTM", options,
                [&](const CellOptions& cell) { return std::make_shared<LSTMCell>(units, cell); }) {}

GRU::GRU(std::int64_t units, const Options& options)
    : Recurrent("GRU", options,
                [&](const CellOptions& cell) { return std::make_shared<GRUCell>(units, cell); }) {}

}  // namespace glueball::nn
