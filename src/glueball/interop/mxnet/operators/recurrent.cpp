#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/engine/value.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/random.h"
#include "glueball/ops/recurrence.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/variable_support.h"

namespace glueball::mxnet {
namespace {

/// It bounds the memory that the attribute can claim.
constexpr std::int64_t most_layers = 1 << 10;

/// The cells of an `RNN` node, and where their weights lie in its flat parameter.
struct Stack {
  CellKind kind = CellKind::tanh;
  std::int64_t units = 0;
  std::int64_t layers = 1;
  std::int64_t directions = 1;
  std::optional<std::int64_t> projection;

  std::int64_t cell_count() const { return layers * directions; }
  std::int64_t output_size() const { return projection.value_or(units); }
  Shape state_shape(int part, Size batch) const {
    return {cell_count(), batch, part == 0 ? output_size() : units};
  }

  /// The shapes of all weights, cell by cell, and then those of all biases.
  std::vector<Shape> parts(std::int64_t features) const {
    const Size rows = Size(units) * gate_count(kind);
    std::vector<Shape> shapes;
    for (std::int64_t cell = 0; cell < cell_count(); ++cell) {
      shapes.push_back(
          {rows, cell < directions ? Size(features) : Size(output_size()) * directions});
      shapes.push_back({rows, output_size()});
      if (projection) {
        shapes.push_back({*projection, units});
      }
    }
    shapes.insert(shapes.end(), 2 * cell_count(), {rows});
    return shapes;
  }
};

/// Where each of `parts` ends when they are laid end to end.
Shape ends_of(const std::vector<Shape>& parts) {
  Shape ends;
  Size end = 0;
  for (const Shape& part : parts) {
    end = end + part[0] * (part.size() == 2 ? part[1] : Size(1));
    ends.push_back(end);
  }
  return ends;
}

std::vector<Cell> unpack(const Stack& stack, const Tensor& flat, std::int64_t features) {
  const std::vector<Shape> parts = stack.parts(features);
  const Shape ends = ends_of(parts);
  if (flat.shape() != Shape{ends.back()}) {
    fail("the parameters have the shape {}, but {} features need ({},)", flat.shape(), features,
         ends.back());
  }
  Tensors pieces = split_at(flat, Shape(ends.begin(), ends.end() - 1));
  std::size_t next = 0;
  const auto take_next = [&] {
    ++next;
    return reshape(pieces[next - 1], parts[next - 1]);
  };
  std::vector<Cell> cells(stack.cell_count(), {.kind = stack.kind});
  for (Cell& cell : cells) {
    cell.i2h_weight = take_next();
    cell.h2h_weight = take_next();
    cell.projection = stack.projection ? take_next() : Tensor();
  }
  for (Cell& cell : cells) {
    cell.i2h_bias = take_next();
    cell.h2h_bias = take_next();
  }
  return cells;
}

/// The outputs, and then each part of the last state.
Tensors run_stack(const Stack& stack, const Call& x, double dropout_rate) {
  if (x[0].rank() != 3) {
    fail("the data must be (steps, batch, features), but has the shape {}", x[0].shape());
  }
  const std::vector<Cell> cells = unpack(stack, x[1], engine::layout_of(x[0]).dims[2]);
  const int parts = state_count(stack.kind);
  // Gluon saves a first state of zeros with its batch left open, which is read as 1.
  std::vector<Tensors> states;
  for (int part = 0; part < parts; ++part) {
    const Tensor whole = broadcast_to(x[2 + part], stack.state_shape(part, x[0].size(1)));
    states.push_back(split(whole, stack.cell_count()));
  }
  const Tensor lengths = x[2 + parts].defined() ? astype(x[2 + parts], DType::int64) : Tensor();

  Tensor data = x[0];
  for (std::int64_t layer = 0; layer < stack.layers; ++layer) {
    if (layer > 0 && dropout_rate > 0 && autograd::is_training()) {
      data = dropout(data, dropout_rate);
    }
    Tensors outputs;
    for (std::int64_t direction = 0; direction < stack.directions; ++direction) {
      const std::int64_t cell = layer * stack.directions + direction;
      Tensors first;
      for (const Tensors& part : states) {
        first.push_back(squeeze(part[cell], {0}));
      }
      const Unrolled unrolled = unroll(cells[cell], data, first, {lengths, direction == 1});
      outputs.push_back(unrolled.outputs);
      for (int part = 0; part < parts; ++part) {
        states[part][cell] = expand_dims(unrolled.state[part], 0);
      }
    }
    data = stack.directions == 1 ? outputs[0] : concat(outputs, -1);
  }
  Tensors results = {data};
  for (const Tensors& part : states) {
    results.push_back(concat(part));
  }
  return results;
}

Stack read_stack(Op& op) {
  const std::string_view mode = op.required_choice("mode", {"rnn_tanh", "rnn_relu", "lstm", "gru"});
  const CellKind plain = mode == "rnn_relu" ? CellKind::relu : CellKind::tanh;
  const Stack stack = {
      .kind = mode == "lstm" ? CellKind::lstm : (mode == "gru" ? CellKind::gru : plain),
      .units = op.integer("state_size"),
      .layers = op.integer("num_layers"),
      .directions = op.flag("bidirectional", false) ? 2 : 1,
      .projection = op.optional_integer("projection_size")};
  op.check(stack.units > 0, "state_size", "positive");
  op.check(stack.layers > 0 && stack.layers <= most_layers, "num_layers",
           fmt::format("from 1 to {}", most_layers));
  op.check(!stack.projection || (*stack.projection > 0 && stack.kind == CellKind::lstm),
           "projection_size", "positive, and is only for an LSTM");
  // Only cuDNN clips the state, and then `lstm_state_clip_nan` says how.
  for (const char* bound : {"lstm_state_clip_min", "lstm_state_clip_max"}) {
    if (op.optional_real(bound)) {
      op.refuse(bound);
    }
  }
  op.ignore({"lstm_state_clip_nan"});
  return stack;
}

void rnn(Op& op) {
  const Stack stack = read_stack(op);
  const int parts = state_count(stack.kind);
  const double rate = op.real("p", 0);
  op.check(rate >= 0 && rate <= 1, "p", "from 0 to 1");
  op.inputs = {"data", weight_input("parameters"), "state"};
  if (parts == 2) {
    op.inputs.emplace_back("state_cell");
  }
  if (op.flag("use_sequence_length", false)) {
    op.inputs.emplace_back("sequence_length");
  }
  if (op.flag("state_outputs", false)) {
    op.outputs = {"output", "state_output", "statecell_output"};
    op.outputs.resize(1 + parts);
  }
  op.settings = fmt::format("{}, {}x{}", op.text("mode"), stack.layers, stack.units);
  op.types = [=](TypeInference& types) {
    types.same(
        {operand(0), operand(1), operand(2), operand(1 + parts), output(0), output(1), output(2)});
  };
  op.shapes = [=](ShapeInference& shapes) {
    const std::optional<Dims> data = shapes.get(operand(0));
    if (!symbol::is_complete(data) || data->size() != 3) {
      return;
    }
    shapes.require(operand(1), {ends_of(stack.parts((*data)[2])).back()});
    for (int part = 0; part < parts; ++part) {
      if (!symbol::is_complete(shapes.get(operand(2 + part)))) {
        shapes.require(operand(2 + part), stack.state_shape(part, (*data)[1]).dims());
      }
    }
    shapes.require(operand(2 + parts), {(*data)[1]});
  };
  op.run = [=, count = op.outputs.size()](const Call& x) {
    Tensors results = run_stack(stack, x, rate);
    results.resize(count);
    return results;
  };
}

/// Gives the inputs of unknown length equal shares of what the others leave of the output. They are
/// the first layer's input weights, one for each direction.
void share_out_lengths(ShapeInference& shapes) {
  const std::optional<Dims> whole = shapes.get(output());
  if (!symbol::is_complete(whole) || whole->size() != 1) {
    return;
  }
  std::int64_t rest = (*whole)[0];
  std::vector<int> open;
  for (int i = 0; i < shapes.operand_count(); ++i) {
    const std::optional<Dims> part = shapes.get(operand(i));
    symbol::is_complete(part) ? void(rest -= product(*part)) : open.push_back(i);
  }
  for (std::size_t i = 0; open.size() <= 2 && rest > 0 && i < open.size(); ++i) {
    shapes.require(operand(open[i]), {rest / std::ssize(open)});
  }
}

void rnn_param_concat(Op& op) {
  op.variadic();
  const auto axis = static_cast<int>(op.integer("dim", 1));
  op.shapes = share_out_lengths;
  op.run = [=](const Call& x) { return concat(x.all(), axis); };
}

}  // namespace

Rows recurrent_rows() {
  return {{"RNN _npx_rnn", rnn}, {"_rnn_param_concat _npi_rnn_param_concat", rnn_param_concat}};
}

}  // namespace glueball::mxnet
