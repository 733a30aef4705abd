#include "glueball/nn/recurrent_cells.h"

#include "glueball/base/fail.h"
#include "glueball/hybrid/region.h"
#include "glueball/nn/argument_names.h"
#include "glueball/nn/layer_support.h"
#include "glueball/nn/sequence_support.h"
#include "glueball/ops/creation.h"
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

}  // namespace

RecurrentCell::RecurrentCell(std::string_view name, CellKind kind, std::int64_t units,
                             const Options& options)
    : Block(options.params),
      kind_(kind),
      units_(checked_units(name, units)),
      i2h_weight(
          create_weight(params(), "i2h_weight",
                        {gate_count(kind) * units,
                         positive_or_unknown(fmt::format("{}: in_units", name), options.in_units)},
                        options)),
      h2h_weight(create_weight(params(), "h2h_weight", {gate_count(kind) * units, units}, options)),
      i2h_bias(create_bias(params(), "i2h_bias", gate_count(kind) * units, options)),
      h2h_bias(create_bias(params(), "h2h_bias", gate_count(kind) * units, options)) {}

std::string RecurrentCell::settings() const {
  const std::int64_t in_units = (*i2h_weight.shape())[1];
  return fmt::format("{} -> {}{}", in_units == unknown_size ? "?" : std::to_string(in_units),
                     units_, i2h_bias.defined() ? "" : ", no bias");
}

Tensors RecurrentCell::begin_state(Size batch_size) const {
  return {state_count(), zeros({batch_size, units_}, h2h_weight.dtype())};
}

Cell RecurrentCell::weights_for(const Tensor& x) const {
  const auto value = [&](const Parameter& parameter, const Dims& dims) {
    if (!parameter.defined()) {
      return Tensor();
    }
    fit_to_input(*this, parameter, x, dims);
    return parameter.data();
  };
  const std::int64_t rows = gate_count(kind_) * units_;
  return {.kind = kind_,
          .i2h_weight = value(i2h_weight, {rows, dims_of(x).back()}),
          .h2h_weight = value(h2h_weight, {rows, units_}),
          .i2h_bias = value(i2h_bias, {rows}),
          .h2h_bias = value(h2h_bias, {rows})};
}

Tensors RecurrentCell::state_for(const Tensor& x, const Tensors& state) const {
  const Shape wanted = {x.size(-2), units_};
  if (state.empty()) {
    return {state_count(), zeros(wanted, x.dtype())};
  }
  for (const Tensor& part : tensors_argument(*this, "state", state, state_count())) {
    if (part.dtype() != x.dtype()) {
      fail<TypeError>("{}: the input is {} but the state is {}; convert one with astype", label(),
                      x.dtype(), part.dtype());
    }
    if (part.shape() != wanted) {
      fail("{}: the state must be (batch, units), which is {}, but has the shape {}", label(),
           wanted, dims_of(part));
    }
  }
  return state;
}

Tree RecurrentCell::forward_tree(const Arguments& arguments) {
  const std::vector<Tree> given = arguments.bind(label(), signature::recurrent_cell(), 1);
  const Tensor& x = tensor_argument(*this, "x", given[0]);
  if (x.rank() != 2) {
    fail(
        "{}: it takes one step, of (batch, features), but the input has shape {}; use unroll for "
        "a sequence",
        label(), dims_of(x));
  }
  const Tensors state =
      state_for(x, given[1].is_none() ? Tensors()
                                      : tensors_argument(*this, "state", given[1], state_count()));
  const Tensors next = step_cell(weights_for(x), x, state);
  return Tree::tuple({next[0], next});
}

Unrolled RecurrentCell::unroll(const Tensor& x, const UnrollOptions& options) const {
  const hybrid::Region region(hybridized());
  const int time_axis = check_sequence(*this, x, options.layout, options.lengths);
  const Tensor inputs = time_axis == 0 ? x : swapaxes(x, 0, 1);
  Tensors state = state_for(inputs, options.state);
  Unrolled unrolled = glueball::unroll(weights_for(inputs), inputs, std::move(state),
                                       {.lengths = options.lengths, .reverse = options.reverse});
  if (time_axis == 1) {
    unrolled.outputs = swapaxes(unrolled.outputs, 0, 1);
  }
  return unrolled;
}

std::string RNNCell::settings() const {
  return RecurrentCell::settings() + (activation_ == RNNActivation::relu ? ", relu" : ", tanh");
}

}  // namespace glueball::nn
