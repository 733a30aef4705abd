#include "glueball/symbol/control_flow.h"

#include "glueball/base/fail.h"

namespace glueball::symbol {
namespace {

using Kind = Flow::Kind;

Tensors operands_from(const Invocation& invocation, std::int64_t first, std::int64_t count) {
  Tensors tensors;
  tensors.reserve(count);
  for (const Tensor* operand : invocation.operands.subspan(first, count)) {
    tensors.push_back(*operand);
  }
  return tensors;
}

/// What the last `count` operands, which are parameters, hold by now.
void refresh_parameters(const Invocation& invocation, std::int64_t count, Tensors& tensors) {
  for (std::int64_t back = count; back > 0; --back) {
    const Parameter* slot = invocation.slots.end()[-back];
    tensors.end()[-back] = slot != nullptr ? slot->data() : *invocation.operands.end()[-back];
  }
}

void check_body(const Graph& body, std::int64_t input_count) {
  const auto check = [&](const Source& source, std::int64_t ready) {
    const bool exists =
        source.kind == Source::Kind::node
            ? source.index < ready && source.output < body.nodes[source.index].output_count
            : source.kind == Source::Kind::input && source.index < input_count;
    if (!exists) {
      fail<FormatError>("a subgraph may use only the {} inputs of its node, and its earlier nodes",
                        input_count);
    }
  };
  for (std::int64_t i = 0; i < std::ssize(body.nodes); ++i) {
    for (const Source& operand : body.nodes[i].operands) {
      check(operand, i);
    }
  }
  for (const Source& output : body.outputs) {
    check(output, std::ssize(body.nodes));
  }
  if (!body.internals.empty()) {
    fail<FormatError>("a subgraph cannot name its inner values");
  }
}

}  // namespace

std::string_view name_of(Kind kind) {
  if (kind == Kind::cond) {
    return "cond";
  }
  return kind == Kind::while_loop ? "while_loop" : "scan";
}

void check_flow(const Flow& flow, std::int64_t operand_count, std::int64_t output_count) {
  const std::string_view name = name_of(flow.kind);
  const std::size_t body_count = flow.kind == Kind::scan ? 1 : 2;
  if (flow.bodies.size() != body_count) {
    fail<FormatError>("{} has {} subgraphs, not {}", name, body_count, flow.bodies.size());
  }
  std::int64_t left = operand_count - (flow.kind == Kind::cond || flow.has_limit ? 1 : 0);
  for (const std::int64_t count : {flow.state_count, flow.sequence_count, flow.update_count}) {
    if (count < 0 || count > left) {
      fail<FormatError>("{} has {} inputs, which its attributes do not fit", name, operand_count);
    }
    left -= count;
  }
  if (flow.axis != static_cast<int>(flow.axis)) {
    fail<FormatError>("no tensor has the axis {}", flow.axis);
  }
  const std::int64_t results = output_count - flow.update_count;
  if (results < flow.state_count || (flow.kind == Kind::while_loop && results > flow.state_count)) {
    fail<FormatError>("{} has {} outputs, which its attributes do not fit", name, output_count);
  }
  for (std::size_t i = 0; i < body_count; ++i) {
    const std::int64_t expected = flow.kind == Kind::while_loop && i == 0 ? 1 : results;
    if (std::ssize(flow.bodies[i]->outputs) != expected) {
      fail<FormatError>("subgraph {} of {} has {} results, but must have {}", i, name,
                        flow.bodies[i]->outputs.size(), expected);
    }
    check_body(*flow.bodies[i], operand_count);
  }
}

ControlFlow::ControlFlow(Flow flow)
    : flow_(std::move(flow)), interpreters_(flow_.bodies.begin(), flow_.bodies.end()) {}

engine::Results ControlFlow::run(const Invocation& invocation) const {
  Tensors results = run_function(invocation);
  results.resize(results.size() + flow_.update_count);
  refresh_parameters(invocation, flow_.update_count, results);
  return {results.begin(), results.end()};
}

Tensors ControlFlow::run_function(const Invocation& invocation) const {
  if (flow_.kind == Kind::cond) {
    return cond(
        *invocation.operands[0], [&] { return run_body(0, invocation); },
        [&] { return run_body(1, invocation); }, SourceLine());
  }
  Tensors first = operands_from(invocation, 0, flow_.state_count);
  if (flow_.kind == Kind::while_loop) {
    WhileOptions options;
    if (flow_.has_limit) {
      options.max_iterations = as_size(*invocation.operands[flow_.state_count]);
    }
    return while_loop([&](const Tensors& state) { return run_body(0, invocation, state)[0]; },
                      [&](const Tensors& state) { return run_body(1, invocation, state); },
                      std::move(first), options, SourceLine());
  }
  const auto step = [&](const Tensors& state, const Tensors& items) {
    Scanned next = {.state = run_body(0, invocation, state, items)};
    next.outputs.assign(next.state.begin() + flow_.state_count, next.state.end());
    next.state.resize(flow_.state_count);
    return next;
  };
  Scanned all = scan(step, std::move(first),
                     operands_from(invocation, flow_.state_count, flow_.sequence_count),
                     {.axis = static_cast<int>(flow_.axis), .reverse = flow_.reverse});
  all.state.insert(all.state.end(), all.outputs.begin(), all.outputs.end());
  return std::move(all.state);
}

Tensors ControlFlow::run_body(int body, const Invocation& invocation, const Tensors& state,
                              const Tensors& items) const {
  Tensors inputs = operands_from(invocation, 0, std::ssize(invocation.operands));
  std::copy(items.begin(), items.end(), std::copy(state.begin(), state.end(), inputs.begin()));
  refresh_parameters(invocation, flow_.update_count, inputs);
  return interpreters_[body].run_flat(
      {.inputs = inputs, .dtypes = invocation.dtypes, .input_slots = invocation.slots});
}

const Flow* flow_of(const Node& node) {
  const auto* operation = dynamic_cast<const ControlFlow*>(node.operation.get());
  return operation != nullptr ? &operation->flow() : nullptr;
}

bool same_node(const Node& a, const Node& b) {
  const Flow* first = flow_of(a);
  const Flow* second = flow_of(b);
  if (first == nullptr || second == nullptr) {
    return a == b;
  }
  Node like_a = b;
  like_a.operation = a.operation;
  Flow like_first = *second;
  like_first.bodies = first->bodies;
  const auto same_body = [](const auto& x, const auto& y) { return same_steps(*x, *y); };
  return like_a == a && like_first == *first &&
         std::equal(first->bodies.begin(), first->bodies.end(), second->bodies.begin(), same_body);
}

bool same_steps(const Graph& a, const Graph& b) {
  return a.outputs == b.outputs &&
         std::equal(a.nodes.begin(), a.nodes.end(), b.nodes.begin(), b.nodes.end(), same_node);
}

Node with_bodies(Node node, FunctionRef<Graph(const Graph&)> change) {
  if (const Flow* original = flow_of(node)) {
    Flow flow = *original;
    for (std::shared_ptr<const Graph>& body : flow.bodies) {
      body = std::make_shared<const Graph>(change(*body));
    }
    node.operation = std::make_shared<ControlFlow>(std::move(flow));
  }
  return node;
}

}  // namespace glueball::symbol
