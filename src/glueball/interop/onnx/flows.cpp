#include "glueball/interop/onnx/flows.h"

#include "glueball/base/fail.h"
#include "glueball/engine/pretence.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/onnx/messages.h"
#include "glueball/interop/onnx/size_lists.h"
#include "glueball/ops/control_flow.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/joining.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/rearranging.h"
#include "glueball/ops/shape.h"
#include "glueball/symbol/interpreter.h"

namespace glueball::onnx {
namespace {

using ReadGraph = FunctionRef<Subgraph(const GraphProto&)>;

Tensors part(const Tensors& all, std::ptrdiff_t first, std::ptrdiff_t count) {
  return {all.begin() + first, all.begin() + first + count};
}

Tensors joined(Tensors first, const Tensors& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A subgraph, ready to run.
class Body {
 public:
  /// `op` is refused for whatever the graph is.
  Body(Op& op, Op::Key key, ReadGraph read, int input_count)
      : subgraph_(read(op.graph(key))), interpreter_(subgraph_.graph) {
    if (subgraph_.input_count != input_count) {
      fail<FormatError>("its {} has {} inputs, but must have {}", key, subgraph_.input_count,
                        input_count);
    }
    for (const symbol::Node& node : subgraph_.graph->nodes) {
      for (std::string& reason : node.operation->unsupported()) {
        op.refuse_because(std::move(reason));
      }
    }
  }

  int output_count() const { return std::ssize(subgraph_.graph->outputs); }

  Tensors run(const Call& x, Tensors inputs = {}) const {
    std::vector<const Parameter*> slots(inputs.size());
    for (const int operand : subgraph_.captures) {
      inputs.push_back(x[operand]);
      slots.push_back(x.invocation().slots[operand]);
    }
    return interpreter_.run_flat(
        {.inputs = inputs, .dtypes = x.invocation().dtypes, .input_slots = slots});
  }

 private:
  Subgraph subgraph_;
  symbol::Interpreter interpreter_;
};

/// Declares `count` outputs, which the graph must give and of which `least` are needed.
void declare_outputs(Op& op, int count, int least) {
  if (count < std::max(least, op.output_count())) {
    fail<FormatError>("its graph has too few outputs");
  }
  op.outputs = count;
}

void branch(Op& op, ReadGraph read) {
  const Body if_true(op, "then_branch", read, 0);
  const Body if_false(op, "else_branch", read, 0);
  if (if_true.output_count() != if_false.output_count()) {
    fail<FormatError>("its branches have {} and {} outputs", if_true.output_count(),
                      if_false.output_count());
  }
  declare_outputs(op, if_true.output_count(), 0);
  op.run = [=](const Call& x) {
    // Exporters ask whether a fixed size is 1, with branches of two ranks, which `cond` refuses.
    if (engine::thread_state.tracer != nullptr) {
      if (const Shape flag = sizes_in(x[0]); flag.size() == 1 && are_plain(flag)) {
        return (flag[0] != 0 ? if_true : if_false).run(x);
      }
    }
    const auto first = [&] { return if_true.run(x); };
    const auto second = [&] { return if_false.run(x); };
    return cond(reshape(x[0], {}), Branch(first), Branch(second));
  };
}

/// A `Loop`. Its state is the round's number, whether to go on, and the carried values.
struct Loop {
  Body body;
  int carried = 0;

  /// The next state, and the round's slice of each stacked output.
  Scanned advance(const Call& x, const Tensors& state) const {
    const Tensors results = body.run(x, part(state, 0, 2 + carried));
    const bool only_counts = x.has(0) && !x.has(1);
    Tensors next = {following(state[0]), only_counts ? state[1] : reshape(results[0], {})};
    return {joined(std::move(next), part(results, 1, carried)),
            {results.begin() + 1 + carried, results.end()}};
  }

  // The body may index by the number, which must not cut a hybrid graph.
  static Tensor following(const Tensor& round) {
    engine::Recorder*& recorder = engine::thread_state.recorder;
    const engine::Override at_once(recorder, engine::dry_running ? recorder : nullptr);
    return round + 1;
  }

  /// The stacked outputs of no rounds.
  Tensors empty_stacks(const Call& x, const Tensors& state) const {
    if (body.output_count() == 1 + carried) {
      return {};
    }
    const auto step = [&](const Tensors& now, const Tensors& /*items*/) { return advance(x, now); };
    return scan(step, state, {zeros({0})}).outputs;
  }

  static Tensors repeat(const Call& x, LoopBody step, Tensors state) {
    WhileOptions options;
    if (x.has(0)) {
      options.max_iterations = max_size(x.single_size(0), 0);
    }
    return while_loop([](const Tensors& now) { return now[1]; }, step, std::move(state), options);
  }

  /// Where the body is called only as an example, the stacks must grow as part of the state.
  Tensors run_growing(const Call& x, const Tensors& first) const {
    const auto step = [&](const Tensors& state) {
      Scanned next = advance(x, state);
      for (const Tensor& slice : next.outputs) {
        next.state.push_back(concat({state[next.state.size()], expand_dims(slice, 0)}));
      }
      return next.state;
    };
    return repeat(x, step, joined(first, empty_stacks(x, first)));
  }

  Tensors run_collecting(const Call& x, const Tensors& first) const {
    std::vector<Tensors> columns;
    const auto step = [&](const Tensors& state) {
      Scanned next = advance(x, state);
      columns.resize(next.outputs.size());
      for (std::size_t i = 0; i < columns.size(); ++i) {
        columns[i].push_back(next.outputs[i]);
      }
      return next.state;
    };
    Tensors last = repeat(x, step, first);
    for (const Tensors& column : columns) {
      last.push_back(stack(column));
    }
    return columns.empty() ? joined(last, empty_stacks(x, first)) : last;
  }

  Tensors operator()(const Call& x) const {
    Tensors first = {asarray(std::int64_t{0}), x.has(1) ? reshape(x[1], {}) : asarray(true)};
    for (int i = 0; i < carried; ++i) {
      first.push_back(x[2 + i]);
    }
    const bool is_example = engine::thread_state.tracer != nullptr || engine::dry_running;
    const Tensors last = is_example ? run_growing(x, first) : run_collecting(x, first);
    return {last.begin() + 2, last.end()};
  }
};

void loop(Op& op, ReadGraph read) {
  const int carried = std::max(op.operand_count() - 2, 0);
  op.takes(0, 2 + carried);
  const Body body(op, "body", read, 2 + carried);
  declare_outputs(op, body.output_count() - 1, carried);
  op.run = Loop{body, carried};
}

/// Where the steps are in each of a `Scan`'s sequences, or of its stacked outputs.
struct Steps {
  Steps(Op& op, const std::string& side, int count)
      : axes(op.integers("scan_" + side + "_axes", Dims(count, 0))),
        reversed(op.integers("scan_" + side + "_directions", Dims(count, 0))) {
    const std::string expected = fmt::format("{} long", count);
    op.check(std::ssize(axes) == count, "scan_" + side + "_axes", expected);
    op.check(std::ssize(reversed) == count, "scan_" + side + "_directions", expected);
  }

  Tensor directed(std::size_t i, const Tensor& x) const {
    return reversed[i] != 0 ? flip(x, {0}) : x;
  }

  Dims axes;
  Dims reversed;
};

void scan_slices(Op& op, ReadGraph read) {
  if (op.opset < 9) {
    op.ignore({"body", "num_scan_inputs", "directions"});
    op.outputs = op.output_count();
    op.refuse_because("the operator 'Scan' before opset 9");
    return;
  }
  const int count = op.variadic();
  const int sequence_count = op.axis("num_scan_inputs");
  op.check(sequence_count >= 1 && sequence_count <= count, "num_scan_inputs",
           "from 1 to the number of inputs");
  const int carried = count - sequence_count;
  const Body body(op, "body", read, count);
  declare_outputs(op, body.output_count(), carried);
  const Steps in(op, "input", sequence_count);
  const Steps out(op, "output", body.output_count() - carried);
  op.run = [=](const Call& x) {
    Tensors sequences = part(x.all(), carried, sequence_count);
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      sequences[i] = in.directed(i, moveaxis(sequences[i], {in.axes[i]}, {0}));
    }
    const auto step = [&](const Tensors& state, const Tensors& items) {
      const Tensors results = body.run(x, joined(state, items));
      return Scanned{part(results, 0, carried), {results.begin() + carried, results.end()}};
    };
    Scanned last = scan(step, part(x.all(), 0, carried), sequences);
    for (std::size_t i = 0; i < last.outputs.size(); ++i) {
      last.state.push_back(moveaxis(out.directed(i, last.outputs[i]), {0}, {out.axes[i]}));
    }
    return last.state;
  };
}

}  // namespace

bool is_flow(const NodeProto& node) {
  return node.domain.empty() &&
         (node.op_type == "If" || node.op_type == "Loop" || node.op_type == "Scan");
}

void define_flow(Op& op, ReadGraph read) {
  op.varies = true;
  if (op.name == "If") {
    branch(op, read);
  } else if (op.name == "Loop") {
    loop(op, read);
  } else {
    scan_slices(op, read);
  }
}

}  // namespace glueball::onnx
