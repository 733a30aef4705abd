#include "glueball/nn/recurrent.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings/model/block.h"
#include "bindings/model/parts.h"
#include "bindings/model/trees.h"
#include "glueball/base/fail.h"
#include "glueball/nn/sequence_support.h"

namespace glueball::python {
namespace {

constexpr auto cell_call = R"(

A call takes `(x, state=None)` for an `x` of (batch, in_units), and returns `(output, state)`. The
state is a list of (batch, units), by default zeros.

Args:
    units: The size of the output and of the state.)";

constexpr auto layer_call = R"(

A call takes `(x, state=None, lengths=None)` and returns `(outputs, state)`. The state is a list of
(layers * directions, batch, units), by default zeros. `lengths` gives each sample's number of real
steps: later ones give zeros, and leave its state alone.

The cells are the children `l0`, `l1` and so on, and `r0`, `r1` for those that run backwards.

Args:
    units: The size of each cell's output and state.
    layers: How many layers are stacked.
    bidirectional: Adds to each layer a cell that runs backwards, whose outputs come second.
    dropout: The rate at which the outputs of each layer but the last are dropped in training.
    layout: "TNC" for (steps, batch, features), or "NTC" for the batch first.)";

constexpr auto activation_argument = R"(
    activation: "tanh" or "relu".)";

constexpr auto parameter_arguments = R"(
    in_units: The size of the input's last axis. By default the first input gives it.
    use_bias: Whether there are biases.
    weight_init: Makes the first weights.
    bias_init: Makes the first biases.
    dtype: That of the parameters, and so of the input.
    params: Where the parameters are kept. By default the layer has a store of its own.)";

constexpr auto unroll_documentation = R"(Runs over a whole sequence, and returns `(outputs, state)`.

One product serves the inputs of all steps. No hook is called.

Args:
    x: The sequence.
    state: By default zeros.
    lengths: Each sample's number of real steps. Later ones give zeros, and leave its state alone.
    layout: "TNC" for (steps, batch, features), or "NTC" for the batch first.
    reverse: Goes from each sample's last real step to its first.)";

nn::SequenceLayout to_layout(const std::string& word) {
  return static_cast<nn::SequenceLayout>(choice("layout", word, {"TNC", "NTC"}));
}

nn::RNNActivation to_activation(const std::string& word) {
  return static_cast<nn::RNNActivation>(choice("activation", word, {"tanh", "relu"}));
}

std::pair<Tensor, Tensors> unroll(nb::handle self, const Tensor& x, nb::handle state,
                                  const std::optional<Tensor>& lengths, const std::string& layout,
                                  bool reverse) {
  const auto& cell = dynamic_cast<const nn::RecurrentCell&>(block_in(self));
  if (!self.type().attr("forward").is(nb::type<nn::Block>().attr("forward"))) {
    fail<TypeError>("{}: unroll would bypass its forward; call the cell in a loop", cell.label());
  }
  const nn::UnrollOptions options = {
      state.is_none() ? Tensors()
                      : nn::tensors_argument(cell, "state", to_tree(state), cell.state_count()),
      lengths.value_or(Tensor()), to_layout(layout), reverse};
  const ReleaseGil released;
  Unrolled result = cell.unroll(x, options);
  return {std::move(result.outputs), std::move(result.state)};
}

/// Binds what cells and layers share. `make` takes `units`, then `own`, then the cells' options.
template <class Layer>
BlockClass<Layer> recurrent_class(nb::module_& module, const char* name, std::string doc, auto make,
                                  const auto&... own) {
  const nn::CellOptions defaults;
  doc += std::constructible_from<Layer, int, nn::RNNActivation> ? activation_argument : "";
  BlockClass<Layer> type(module, name, (doc + parameter_arguments).c_str());
  type.constructor(make, "units"_a, nb::kw_only(), own..., "in_units"_a = nb::none(),
                   "use_bias"_a = defaults.use_bias, "weight_init"_a = defaults.weight_init,
                   "bias_init"_a = defaults.bias_init, "dtype"_a = "float32",
                   "params"_a = nb::none());
  type.def(
      "begin_state",
      [](nb::handle self, Size batch_size) {
        return dynamic_cast<Layer&>(block_in(self)).begin_state(batch_size);
      },
      "batch_size"_a, "A state of zeros.");
  return type;
}

// `Word` is the type of an `activation`, if there is one, and `activation` its name.
template <class Cell, class... Word>
void bind_cell(nb::module_& module, const char* name, const std::string& summary,
               const auto&... activation) {
  const auto make = [](std::int64_t units, const Word&... word,
                       std::optional<std::int64_t> in_units, bool use_bias,
                       const Initializer& weight_init, const Initializer& bias_init, DType dtype,
                       const std::optional<Path>& params) {
    return Cell(units, to_activation(word)...,
                nn::CellOptions{in_units, use_bias, weight_init, bias_init, dtype, params});
  };
  recurrent_class<Cell>(module, name, summary + cell_call, make, activation...)
      .parameter("i2h_weight", &Cell::i2h_weight, "Of shape (gates * units, in_units).")
      .parameter("h2h_weight", &Cell::h2h_weight, "Of shape (gates * units, units).")
      .optional_parameter("i2h_bias", &Cell::i2h_bias, "Of shape (gates * units,), or None.")
      .optional_parameter("h2h_bias", &Cell::h2h_bias, "Of shape (gates * units,), or None.")
      .def("unroll", unroll, "x"_a, "state"_a = nb::none(), "lengths"_a = nb::none(), nb::kw_only(),
           "layout"_a = "TNC", "reverse"_a = false, unroll_documentation);
}

template <class Layer, class... Word>
void bind_layer(nb::module_& module, const char* name, const auto&... activation) {
  const auto make = [](std::int64_t units, std::int64_t layers, bool bidirectional, double dropout,
                       const std::string& layout, const Word&... word,
                       std::optional<std::int64_t> in_units, bool use_bias,
                       const Initializer& weight_init, const Initializer& bias_init, DType dtype,
                       const std::optional<Path>& params) {
    return Layer(units, to_activation(word)...,
                 nn::RecurrentOptions{layers, bidirectional, dropout, to_layout(layout), in_units,
                                      use_bias, weight_init, bias_init, dtype, params});
  };
  recurrent_class<Layer>(module, name, fmt::format("`{}Cell` over sequences.{}", name, layer_call),
                         make, "layers"_a = 1, "bidirectional"_a = false, "dropout"_a = 0.0,
                         "layout"_a = "TNC", activation...);
}

}  // namespace

void bind_recurrent_layers(nb::module_& module) {
  const auto activation = "activation"_a = "tanh";
  bind_cell<nn::RNNCell, std::string>(
      module, "RNNCell", "`h = activation(i2h(x) + h2h(h))`. The state is `[h]`.", activation);
  bind_cell<nn::LSTMCell>(module, "LSTMCell",
                          "The gates are input, forget, cell and output. The state is `[h, c]`.");
  bind_cell<nn::GRUCell>(module, "GRUCell",
                         "The gates are reset, update and new. The state is `[h]`.");
  bind_layer<nn::RNN, std::string>(module, "RNN", activation);
  bind_layer<nn::LSTM>(module, "LSTM");
  bind_layer<nn::GRU>(module, "GRU");
}

}  // namespace glueball::python
