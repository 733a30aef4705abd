#include <numeric>

#include "glueball/engine/pretence.h"
#include "glueball/engine/thread_state.h"
#include "glueball/engine/value.h"
#include "glueball/interop/onnx/export/translation.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/gather.h"

// ONNX's subgraphs see the values around them, so only states and slices become their inputs.

namespace glueball::onnx::exporting {
namespace {

using symbol::Extent;
using symbol::Extents;
using symbol::Flow;

/// A body may be meant for other values than those of the example.
Values translate_body(Builder& b, const symbol::Graph& body, const Values& inputs) {
  const engine::Override rehearsal(engine::rehearsing, true);
  return translate(b, body, {.inputs = inputs});
}

Value add_input(Builder& b, GraphProto& graph, const std::string& name, const Tensor& example,
                const std::optional<Extents>& extents = {}) {
  Value input =
      make_value(b.declare(name, example.dtype()), astype(example, example.dtype()), extents);
  graph.inputs.push_back(describe(input.name, input));
  return input;
}

Wires add_outputs(Builder& b, GraphProto& graph, const Values& outputs) {
  for (const Value& output : outputs) {
    graph.outputs.push_back(describe(b.declare(graph.name + "_output", output.dtype).name, output));
  }
  return {outputs.begin(), outputs.end()};
}

Value as_condition(Builder& b, const Value& x) {
  return make_value(x.rank() == 0 ? Wire(x) : b.add("Squeeze", {x}), asarray(true));
}

std::vector<DType> dtypes_of(const Tensors& tensors) {
  std::vector<DType> dtypes;
  for (const Tensor& tensor : tensors) {
    dtypes.push_back(tensor.dtype());
  }
  return dtypes;
}

Values write_cond(Builder& b, const Flow& flow, const Values& operands, const Tensors& results) {
  std::array<Values, 2> sides;
  Settings branches;
  for (const std::string name : {"then_branch", "else_branch"}) {
    const std::size_t side = branches.size();
    branches.emplace_back(name, b.graph(name, [&](GraphProto& graph) {
      sides[side] = translate_body(b, *flow.bodies[side], operands);
      return add_outputs(b, graph, sides[side]);
    }));
  }
  Values outputs;
  for (const Wire& wire :
       b.add_all("If", {as_condition(b, operands[0])}, branches, dtypes_of(results))) {
    Extents extents = sides[0][outputs.size()].extents;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      const Extent& other = sides[1][outputs.size()].extents[axis];
      if (other.identity != extents[axis].identity || other.value != extents[axis].value) {
        extents[axis].identity = Extent::unrelated;
      }
    }
    outputs.push_back(make_value(wire, results[outputs.size()], extents));
  }
  return outputs;
}

/// The inputs that start the body of a `Loop`.
struct Round {
  Value number;
  Value goes_on;
  /// The node's operands, with the present state first.
  Values operands;
};

Round start_round(Builder& b, GraphProto& graph, const Flow& flow, const Values& operands) {
  Round round = {add_input(b, graph, "round", asarray(std::int64_t{0})),
                 add_input(b, graph, "goes_on", asarray(true)), operands};
  for (int i = 0; i < flow.state_count; ++i) {
    round.operands[i] = add_input(b, graph, "state", operands[i].example);
  }
  return round;
}

Values write_while(Builder& b, const Flow& flow, const Values& operands, const Tensors& results) {
  const auto condition = [&](const Values& inputs) {
    return as_condition(b, translate_body(b, *flow.bodies[0], inputs)[0]);
  };
  Wires inputs = {flow.has_limit ? b.cast(operands[flow.state_count], DType::int64) : Wire(),
                  condition(operands)};
  inputs.insert(inputs.end(), operands.begin(), operands.begin() + flow.state_count);
  GraphProto body = b.graph("body", [&](GraphProto& graph) {
    Values now = start_round(b, graph, flow, operands).operands;
    Values next = translate_body(b, *flow.bodies[1], now);
    for (std::size_t i = 0; i < next.size(); ++i) {
      now[i] = next[i] = make_value(next[i], now[i].example);
    }
    next.insert(next.begin(), condition(now));
    return add_outputs(b, graph, next);
  });
  Values outputs;
  for (const Wire& wire :
       b.add_all("Loop", inputs, {{"body", std::move(body)}}, dtypes_of(results))) {
    outputs.push_back(make_value(wire, results[outputs.size()]));
  }
  return outputs;
}

/// A traced `scan`, which is a `Scan` if its state keeps its shape, as that requires.
class ScanWriter {
 public:
  ScanWriter(Builder& b, const Flow& flow, const Values& operands, const Tensors& results)
      : b_(b), flow_(flow), operands_(operands), results_(results), states_(flow.state_count) {}

  Values write() {
    bool keeps_shapes = true;
    for (int i = 0; i < states_; ++i) {
      keeps_shapes = keeps_shapes && operands_[i].example.shape() == results_[i].shape();
    }
    Wires wires = keeps_shapes ? write_scan() : write_loop();
    Values outputs;
    for (int i = 0; i < std::ssize(wires); ++i) {
      std::optional<Extents> extents;
      if (i >= states_) {
        wires[i] = moved(wires[i], results_[i].rank(), 0, axis_in(results_[i]));
        extents = of_one_step_[i].extents;
        const Value& first = operands_[states_];
        extents->insert(extents->begin() + axis_in(results_[i]),
                        first.extents[axis_in(first.example)]);
      } else if (keeps_shapes) {
        extents = operands_[i].extents;
      }
      outputs.push_back(make_value(wires[i], results_[i], extents));
    }
    return outputs;
  }

 private:
  int axis_in(const Tensor& tensor) const {
    return normalize_axis("scan", flow_.axis, tensor.rank());
  }
  int sequence_end() const { return states_ + static_cast<int>(flow_.sequence_count); }

  Tensor slice_example(const Value& sequence) const {
    const int axis = axis_in(sequence.example);
    Shape shape = sequence.example.shape();
    shape.erase(shape.begin() + axis);
    return sequence.extents[axis].value == 0 ? zeros(shape, sequence.dtype)
                                             : take(sequence.example, asarray(0), axis);
  }

  Extents slice_extents(const Value& sequence) const {
    Extents extents = sequence.extents;
    extents.erase(extents.begin() + axis_in(sequence.example));
    return extents;
  }

  Wires write_scan() {
    GraphProto body = b_.graph("body", [&](GraphProto& graph) {
      Values now = operands_;
      for (int i = 0; i < sequence_end(); ++i) {
        now[i] = i < states_
                     ? add_input(b_, graph, "state", now[i].example, now[i].extents)
                     : add_input(b_, graph, "item", slice_example(now[i]), slice_extents(now[i]));
      }
      of_one_step_ = translate_body(b_, *flow_.bodies[0], now);
      return add_outputs(b_, graph, of_one_step_);
    });
    // The steps go first, because ONNX Runtime crashes on another axis if that is empty.
    Wires inputs(operands_.begin(), operands_.begin() + sequence_end());
    for (int i = states_; i < sequence_end(); ++i) {
      inputs[i] = moved(inputs[i], operands_[i].rank(), axis_in(operands_[i].example), 0);
    }
    Settings settings = {{"body", std::move(body)}, {"num_scan_inputs", flow_.sequence_count}};
    if (flow_.reverse) {
      settings.emplace_back("scan_input_directions", Dims(flow_.sequence_count, 1));
    }
    if (flow_.reverse && std::ssize(results_) > states_) {
      settings.emplace_back("scan_output_directions", Dims(results_.size() - states_, 1));
    }
    return b_.add_all("Scan", inputs, settings, dtypes_of(results_));
  }

  Wire moved(const Wire& x, int rank, int from, int to) {
    Dims order(rank);
    std::iota(order.begin(), order.end(), 0);
    order.erase(order.begin() + from);
    order.insert(order.begin() + to, from);
    return transposed(b_, x, order);
  }

  Wires write_loop() {
    const Value& first = operands_[states_];
    Wires inputs = {size_of(b_, first, axis_in(first.example)), b_.number(true, DType::boolean)};
    inputs.insert(inputs.end(), operands_.begin(), operands_.begin() + states_);
    GraphProto body = b_.graph("body", [&](GraphProto& graph) { return fill_round(graph); });
    Wires outputs = b_.add_all("Loop", inputs, {{"body", std::move(body)}}, dtypes_of(results_));
    for (int i = states_; flow_.reverse && i < std::ssize(outputs); ++i) {
      const Wire back = b_.integers({-1});
      const Wire far = b_.integers({std::numeric_limits<std::int64_t>::min()});
      outputs[i] = b_.add("Slice", {outputs[i], back, far, b_.integers({0}), back});
    }
    return outputs;
  }

  Wires fill_round(GraphProto& graph) {
    Round round = start_round(b_, graph, flow_, operands_);
    const Wire position =
        flow_.reverse ? b_.add("Sub", {b_.number(-1), round.number}) : round.number;
    for (int i = states_; i < sequence_end(); ++i) {
      const Value& sequence = operands_[i];
      const Wire item =
          b_.add("Gather", {sequence, position}, {{"axis", axis_in(sequence.example)}});
      round.operands[i] = make_value(item, slice_example(sequence), slice_extents(sequence));
    }
    of_one_step_ = translate_body(b_, *flow_.bodies[0], round.operands);
    Values outputs = of_one_step_;
    for (int i = 0; i < states_; ++i) {
      outputs[i] = make_value(outputs[i], outputs[i].example);
    }
    outputs.insert(outputs.begin(), round.goes_on);
    return add_outputs(b_, graph, outputs);
  }

  Builder& b_;
  const Flow& flow_;
  const Values& operands_;
  const Tensors& results_;
  int states_;
  Values of_one_step_;
};

}  // namespace

Values translate_flow(Builder& b, const Flow& flow, const Values& operands,
                      const Tensors& results) {
  // The updates are refused where they stand, and each parameter here stays what it was.
  const Tensors own(results.begin(), results.end() - flow.update_count);
  Values outputs =
      flow.kind == Flow::Kind::scan
          ? ScanWriter(b, flow, operands, own).write()
          : (flow.kind == Flow::Kind::cond ? write_cond : write_while)(b, flow, operands, own);
  outputs.insert(outputs.end(), operands.end() - flow.update_count, operands.end());
  return outputs;
}

}  // namespace glueball::onnx::exporting
