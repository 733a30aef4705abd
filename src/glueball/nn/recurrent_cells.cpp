#include "glueball/nn/recurrent_cells.h"

#include "glueball/base/fail.h"
#include "glueball/hybrid/region.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/activation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/math.h"
#include "glueball/ops/matmul.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/sequence.h"
#include "glueball/ops/shape.h"

namespace glueball::nn {
namespace {

std::int64_t checked_units(std::string_view name, std::int64_t units) {
  check_shape(name, {positive(fmt::format("{}: units", name), units)});
  return units;
}

Parameter create_weight(const Path& params, std::string_view name, const Shape& shape,
                        const CellOptions& options) {
  return params.create(name, shape, {.init = options.weight_init, .dtype = options.dtype});
}

Parameter create_bias(const Path& params, std::string_view name, std::int64_t size,
                      const CellOptions& options) {
  return options.use_bias
             ? params.create(name, {size}, {.init = options.bias_init, .dtype = options.dtype})
             : Parameter();
}

Tensor affine(const Tensor& x, const Tensor& matrix, const Tensor& bias) {
  Tensor product = matmul(x, matrix);
  if (bias.defined()) {
    product += bias;
  }
  return product;
}

}  // namespace

/// A cell's parameters, read once for all steps, and its state as it goes through them.
class RecurrentCell::Recurrence {
 public:
  /// Checks the cell and `state`, which may be empty, against `x`, whose last two axes are the
  /// batch and the features.
  Recurrence(const RecurrentCell& cell, const Tensor& x, Tensors state)
      : cell_(cell), state_(std::move(state)) {
    check_state(x);
    const std::int64_t rows = cell.form_.gates * cell.units_;
    fit_to_input(cell, cell.i2h_weight, x, {rows, dims_of(x).back()});
    fit_to_input(cell, cell.h2h_weight, x, {rows, cell.units_});
    Tensor input_bias;
    if (cell.i2h_bias.defined()) {
      fit_to_input(cell, cell.i2h_bias, x, {rows});
      fit_to_input(cell, cell.h2h_bias, x, {rows});
      input_bias = cell.i2h_bias.data();
      state_bias_ = cell.h2h_bias.data();
      if (cell.form_.sums_projections) {
        input_bias = input_bias + std::exchange(state_bias_, Tensor());
      }
    }
    state_matrix_ = transpose(cell.h2h_weight.data());
    from_inputs_ = affine(x, transpose(cell.i2h_weight.data()), input_bias);
  }

  /// The projection of all of `x`.
  const Tensor& from_inputs() const { return from_inputs_; }
  const Tensors& state() const { return state_; }

  /// Takes one step, in the samples where `is_real` is true or undefined.
  void step(const Tensor& from_input, const Tensor& is_real) {
    if (state_.empty()) {
      state_.assign(cell_.form_.states, zeros_like(split(from_input, cell_.form_.gates, -1)[0]));
    }
    Tensors next = cell_.advance(from_input, affine(state_[0], state_matrix_, state_bias_), state_);
    for (std::size_t i = 0; i < next.size(); ++i) {
      state_[i] = is_real.defined() ? where(is_real, next[i], state_[i]) : std::move(next[i]);
    }
  }

 private:
  void check_state(const Tensor& x) const {
    if (state_.empty()) {
      return;
    }
    const Dims wanted = {dims_of(x).end()[-2], cell_.units_};
    for (const Tensor& part : tensors_argument(cell_, "state", state_, cell_.form_.states)) {
      if (part.dtype() != x.dtype()) {
        fail<TypeError>("{}: the input is {} but the state is {}; convert one with astype",
                        cell_.label(), x.dtype(), part.dtype());
      }
      if (dims_of(part) != wanted) {
        fail("{}: the state must be (batch, units), which is {}, but has the shape {}",
             cell_.label(), wanted, dims_of(part));
      }
    }
  }

  const RecurrentCell& cell_;
  Tensors state_;
  Tensor state_matrix_;
  Tensor state_bias_;
  Tensor from_inputs_;
};

RecurrentCell::RecurrentCell(const Form& form, std::int64_t units, const Options& options)
    : Block(options.params),
      form_(form),
      units_(checked_units(form.name, units)),
      i2h_weight(create_weight(
          params(), "i2h_weight",
          {form.gates * units,
           positive_or_unknown(fmt::format("{}: in_units", form.name), options.in_units)},
          options)),
      h2h_weight(create_weight(params(), "h2h_weight", {form.gates * units, units}, options)),
      i2h_bias(create_bias(params(), "i2h_bias", form.gates * units, options)),
      h2h_bias(create_bias(params(), "h2h_bias", form.gates * units, options)) {}

std::string RecurrentCell::settings() const {
  const std::int64_t in_units = (*i2h_weight.shape())[1];
  return fmt::format("{} -> {}{}", in_units == unknown_size ? "?" : std::to_string(in_units),
                     units_, i2h_bias.defined() ? "" : ", no bias");
}

Tensors RecurrentCell::begin_state(Size batch_size) const {
  return {form_.states, zeros({batch_size, units_}, h2h_weight.dtype())};
}

Tree RecurrentCell::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), {"x", "state"}, 1);
  const Tensor& x = tensor_argument(*this, "x", given[0]);
  if (x.rank() != 2) {
    fail(
        "{}: it takes one step, of (batch, features), but the input has shape {}; use unroll for "
        "a sequence",
        label(), dims_of(x));
  }
  Recurrence recurrence(
      *this, x,
      given[1].is_none() ? Tensors() : tensors_argument(*this, "state", given[1], form_.states));
  recurrence.step(recurrence.from_inputs(), {});
  return Tree::tuple({recurrence.state()[0], recurrence.state()});
}

Unrolled RecurrentCell::unroll(const Tensor& x, const UnrollOptions& options) const {
  const hybrid::Region region(hybridized());
  const int time_axis = check_sequence(*this, x, options.layout, options.lengths);
  Tensor inputs = time_axis == 0 ? x : swapaxes(x, 0, 1);
  Tensor is_real;
  if (options.lengths.defined()) {
    is_real = expand_dims(transpose(sequence_mask(options.lengths, inputs.size(0))), -1);
    // Padding may hold anything, and a NaN there would reach the weights' gradients.
    inputs = where(is_real, inputs, 0);
  }
  Recurrence recurrence(*this, inputs, options.state);
  // The gradient of `unstack` is one copy, where a slice for each step would fill the whole.
  const Tensors steps = unstack(recurrence.from_inputs());
  const Tensors real_at = is_real.defined() ? unstack(is_real) : Tensors(steps.size());
  Tensors each(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const std::size_t t = options.reverse ? steps.size() - 1 - i : i;
    recurrence.step(steps[t], real_at[t]);
    each[t] = recurrence.state()[0];
  }
  const Tensor outputs = is_real.defined() ? where(is_real, stack(each), 0) : stack(each);
  return {time_axis == 0 ? outputs : swapaxes(outputs, 0, 1), recurrence.state()};
}

std::string RNNCell::settings() const {
  return RecurrentCell::settings() + (activation_ == RNNActivation::relu ? ", relu" : ", tanh");
}

Tensors RNNCell::advance(const Tensor& from_input, const Tensor& from_state,
                         const Tensors& /*state*/) const {
  const Tensor sum = from_state + from_input;
  return {activation_ == RNNActivation::relu ? relu(sum) : tanh(sum)};
}

// Each statement makes one tape node or a chain of them. C++ leaves the order of a call's arguments
// open, and the order on the tape is the order in which gradients are summed.
Tensors LSTMCell::advance(const Tensor& from_input, const Tensor& from_state,
                          const Tensors& state) const {
  const Tensors gates = split(from_state + from_input, 4, -1);
  const Tensor admitted = sigmoid(gates[0]);
  const Tensor added = admitted * tanh(gates[2]);
  const Tensor memory = sigmoid(gates[1]) * state[1] + added;
  const Tensor shown = sigmoid(gates[3]);
  return {shown * tanh(memory), memory};
}

Tensors GRUCell::advance(const Tensor& from_input, const Tensor& from_state,
                         const Tensors& state) const {
  const Tensors x = split(from_input, 3, -1);
  const Tensors h = split(from_state, 3, -1);
  const Tensor candidate = tanh(x[2] + sigmoid(x[0] + h[0]) * h[2]);
  const Tensor kept = sigmoid(x[1] + h[1]);
  return {candidate + kept * (state[0] - candidate)};
}

}  // namespace glueball::nn
