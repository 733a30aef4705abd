#include "glueball/ops/control_flow.h"

#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/interop/mxnet/operators/families.h"
#include "glueball/interop/mxnet/subgraph.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/shape.h"

namespace glueball::mxnet {
namespace {

using Replacements = std::vector<Subgraph::Replacement>;

/// Declares the inputs and the outputs, and returns the number of outputs.
int declare_ports(Op& op, std::size_t subgraph_count) {
  if (op.context.subgraphs.size() != subgraph_count) {
    fail<FormatError>("it has {} subgraphs, but must have {}", op.context.subgraphs.size(),
                      subgraph_count);
  }
  op.ignore({"num_args"});  // Whether it counts the subgraphs differs between the versions.
  op.inputs.clear();
  for (int i = 0; i < op.context.operand_count; ++i) {
    op.inputs.emplace_back(fmt::format("arg{}", i));
  }
  op.numbered_outputs(op.integer("num_outputs"));
  if (op.outputs.size() == 1) {
    op.outputs = {"output"};
  }
  return std::ssize(op.outputs);
}

Subgraph bound_by(Op& op, int index, Op::Key key) { return {op, index, op.tuple(key), key}; }

void check_condition(const Subgraph& condition) {
  if (condition.output_count() != 1) {
    fail<FormatError>("its condition has {} outputs, but must have 1", condition.output_count());
  }
}

/// How many of a loop's outputs are stacked over the steps. The others are its `state_count`
/// states.
int stacked_count(Op& op, const Subgraph& body, std::size_t state_count) {
  const std::int64_t count = op.integer("num_out_data");
  op.check(body.output_count() == std::ssize(op.outputs), "num_outputs", "that of the body");
  op.check(count >= 0 && count == body.output_count() - static_cast<std::int64_t>(state_count),
           "num_out_data", "the number of outputs that are no states");
  return static_cast<int>(count);
}

/// For each of `0` to `places.size() - 1`, where it stands in `places`.
Dims inverse(Op& op, const Dims& places, Op::Key key) {
  Dims inverted(places.size(), -1);
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    op.check(places[i] >= 0 && places[i] < std::ssize(places) && inverted[places[i]] < 0, key,
             "part of a list that has each position once");
    inverted[places[i]] = i;
  }
  return inverted;
}

Tensors operands_at(const Call& x, const Dims& places) {
  Tensors tensors;
  for (const std::int64_t place : places) {
    tensors.push_back(x[static_cast<int>(place)]);
  }
  return tensors;
}

Replacements replacing(const Dims& places, const Tensors& values) {
  Replacements replaced;
  for (std::size_t i = 0; i < places.size(); ++i) {
    replaced.push_back({places[i], &values[i]});
  }
  return replaced;
}

// A loop's body and the loop itself give the stacked outputs first, and then the state.
Scanned parted(const Tensors& outputs, int stacked) {
  return {.state = {outputs.begin() + stacked, outputs.end()},
          .outputs = {outputs.begin(), outputs.begin() + stacked}};
}

Tensors joined(Scanned parts) {
  parts.outputs.insert(parts.outputs.end(), parts.state.begin(), parts.state.end());
  return std::move(parts.outputs);
}

void keep_state_types(TypeInference& types, const Dims& states, int stacked) {
  for (int i = 0; i < std::ssize(states); ++i) {
    types.same({operand(static_cast<int>(states[i])), output(stacked + i)});
  }
}

Tensor truth(const Tensors& outputs) { return reshape(astype(outputs[0], DType::boolean), {}); }

void for_each_slice(Op& op) {
  declare_ports(op, 1);
  Dims places = op.tuple("in_data_locs");
  const int sequence_count = std::ssize(places);
  op.check(sequence_count > 0, "in_data_locs", "one position or more");
  const Dims state_places = op.tuple("in_state_locs");
  const Dims other_places = op.tuple("remain_locs");
  places.append(state_places.begin(), state_places.end());
  places.append(other_places.begin(), other_places.end());
  const Subgraph body(op, 0, inverse(op, places, "remain_locs"), "remain_locs");
  const int stacked = stacked_count(op, body, state_places.size());

  // From 2.0 the states among the inputs need not be in the order of those among the outputs.
  Dims order(state_places.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  Dims states = inverse(op, op.tuple("in_state_index", order), "in_state_index");
  op.check(states.size() == order.size(), "in_state_index", "as long as in_state_locs");
  for (std::int64_t& place : states) {
    place += sequence_count;
  }

  op.types = [=](TypeInference& types) {
    keep_state_types(types, states, stacked);
    body.infer_types(types, /*gives_outputs=*/true);
  };
  op.shapes = [=](ShapeInference& shapes) { body.infer_shapes(shapes, sequence_count); };
  op.run = [=, has_scalars = op.context.numpy_shape](const Call& x) {
    Tensors sequences;
    for (int i = 0; i < sequence_count; ++i) {
      sequences.push_back(x[i].rank() == 1 && !has_scalars ? expand_dims(x[i], 1) : x[i]);
    }
    const auto step = [&](const Tensors& state, const Tensors& items) {
      Replacements replaced = replacing(states, state);
      for (int i = 0; i < sequence_count; ++i) {
        replaced.push_back({i, &items[i]});
      }
      return parted(body.run(x, replaced), stacked);
    };
    return joined(scan(step, operands_at(x, states), sequences));
  };
}

/// A `_while_loop`.
struct Loop {
  Subgraph condition;
  Subgraph body;
  /// The operands that are the loop's variables.
  Dims states;
  int stacked = 0;
  std::int64_t limit = 0;

  Tensors run(const Call& x) const {
    const auto goes_on = [&](const Tensors& state) {
      return truth(condition.run(x, replacing(states, state)));
    };
    const auto advance = [&](const Tensors& state) {
      return body.run(x, replacing(states, state));
    };
    return stacked == 0 ? while_loop(goes_on, advance, operands_at(x, states), {limit})
                        : run_padded(goes_on, advance, operands_at(x, states));
  }

  /// The stacks always have `limit` rows, so this scans that many steps, of which those after the
  /// end give zeros. The state gains a last tensor, which says whether the loop is still going.
  Tensors run_padded(LoopCondition goes_on, LoopBody advance, Tensors first) const {
    const Tensors blanks = blank_rows(advance, first);
    const auto step = [&](const Tensors& carried, const Tensors& /*items*/) {
      const Tensors state(carried.begin(), carried.end() - 1);
      const Tensor is_going =
          cond(carried.back(), [&] { return goes_on(state); }, [&] { return carried.back(); });
      Scanned next = parted(
          cond(
              is_going, [&] { return advance(state); }, [&] { return joined({state, blanks}); }),
          stacked);
      next.state.push_back(is_going);
      return next;
    };
    first.push_back(asarray(true));
    Scanned all = scan(step, std::move(first), {broadcast_to(asarray(true), {limit})});
    all.state.pop_back();
    return joined(std::move(all));
  }

  /// Zeros like one row of each stack, whose shapes a scan of no steps finds.
  Tensors blank_rows(LoopBody advance, const Tensors& state) const {
    const auto step = [&](const Tensors& now, const Tensors& /*items*/) {
      return parted(advance(now), stacked);
    };
    Tensors rows = scan(step, state, {zeros({0})}).outputs;
    for (Tensor& row : rows) {
      const Shape shape = row.shape();
      row = zeros(Shape(shape.begin() + 1, shape.end()), row.dtype());
    }
    return rows;
  }
};

void loop_while(Op& op) {
  declare_ports(op, 2);
  Loop loop = {.condition = bound_by(op, 0, "cond_input_locs"),
               .body = bound_by(op, 1, "func_input_locs"),
               .limit = op.integer("max_iterations")};
  check_condition(loop.condition);
  op.check(loop.limit > 0, "max_iterations", "positive");
  const Dims operands = op.tuple("func_input_locs");
  for (const std::int64_t place : op.tuple("func_var_locs")) {
    op.check(place >= 0 && place < std::ssize(operands), "func_var_locs",
             "positions among the body's variables");
    loop.states.push_back(operands[place]);
  }
  loop.stacked = stacked_count(op, loop.body, loop.states.size());
  op.types = [=](TypeInference& types) {
    keep_state_types(types, loop.states, loop.stacked);
    loop.condition.infer_types(types, /*gives_outputs=*/false);
    loop.body.infer_types(types, /*gives_outputs=*/true);
  };
  op.shapes = [=](ShapeInference& shapes) {
    loop.condition.infer_shapes(shapes);
    loop.body.infer_shapes(shapes);
  };
  op.run = [=](const Call& x) { return loop.run(x); };
}

void conditional(Op& op) {
  const int count = declare_ports(op, 3);
  const Subgraph condition = bound_by(op, 0, "cond_input_locs");
  const Subgraph if_true = bound_by(op, 1, "then_input_locs");
  const Subgraph if_false = bound_by(op, 2, "else_input_locs");
  check_condition(condition);
  op.check(if_true.output_count() == count && if_false.output_count() == count, "num_outputs",
           "that of both branches");
  op.types = [=](TypeInference& types) {
    condition.infer_types(types, /*gives_outputs=*/false);
    if_true.infer_types(types, /*gives_outputs=*/true);
    if_false.infer_types(types, /*gives_outputs=*/true);
  };
  op.shapes = [=](ShapeInference& shapes) {
    for (const Subgraph* graph : {&condition, &if_true, &if_false}) {
      graph->infer_shapes(shapes);
    }
  };
  op.run = [=](const Call& x) {
    return cond(
        truth(condition.run(x)), [&] { return if_true.run(x); }, [&] { return if_false.run(x); });
  };
}

}  // namespace

Rows control_flow_rows() {
  return {{"_foreach _npx_foreach", for_each_slice},
          {"_while_loop _npx_while_loop", loop_while},
          {"_cond _npx_cond", conditional}};
}

}  // namespace glueball::mxnet
