#pragma once

#include "glueball/ops/control_flow.h"
#include "glueball/symbol/interpreter.h"
#include "glueball/symbol/operation.h"

namespace glueball::symbol {

/// How deep branches and loops may stand within each other. It bounds every recursion over graphs.
inline constexpr int max_flow_depth = 16;

/// A traced `cond`, `while_loop` or `scan`.
///
/// | kind       | first operands      | bodies and their outputs         | first outputs  |
/// |------------|---------------------|----------------------------------|----------------|
/// | cond       | the predicate       | if true, if false: the results   | the results    |
/// | while_loop | state, limit if any | condition: a bool; body: state   | state          |
/// | scan       | state, sequences    | body: state, outputs             | state, outputs |
///
/// The other operands are what the bodies use from outside, for a body has no parameters and no
/// constants. Its input `i` is operand `i`, or that operand's present state or slice.
struct Flow {
  enum class Kind : std::uint8_t { cond, while_loop, scan };

  Kind kind = Kind::cond;
  std::int64_t state_count = 0;
  std::int64_t sequence_count = 0;
  /// Whether the state is followed by `max_iterations`, as an integer of rank 0.
  bool has_limit = false;
  std::int64_t axis = 0;
  bool reverse = false;
  /// So many of the last operands are parameters that the bodies update. A body sees the value that
  /// each has when it starts, and the node's last outputs are those that they end with.
  std::int64_t update_count = 0;
  std::vector<std::shared_ptr<const Graph>> bodies;

  bool operator==(const Flow&) const = default;
};

/// The name of the function, which files use too.
std::string_view name_of(Flow::Kind kind);

/// Raises `FormatError` unless a node with so many operands and outputs can be `flow`, and its
/// bodies use only those operands and their own earlier nodes.
void check_flow(const Flow& flow, std::int64_t operand_count, std::int64_t output_count);

/// Runs a `Flow` by calling the public function, so it puts on the tape what the original did.
class ControlFlow final : public Operation {
 public:
  explicit ControlFlow(Flow flow);

  const Flow& flow() const { return flow_; }
  std::string_view name() const override { return name_of(flow_.kind); }
  engine::Results run(const Invocation& invocation) const override;

 private:
  Tensors run_function(const Invocation& invocation) const;
  Tensors run_body(int body, const Invocation& invocation, const Tensors& state = {},
                   const Tensors& items = {}) const;

  Flow flow_;
  std::vector<Interpreter> interpreters_;
};

/// What `node` is, if it is a branch or a loop, or else null.
const Flow* flow_of(const Node& node);

/// Whether the nodes are equal, where equal bodies need not be one object.
bool same_node(const Node& a, const Node& b);

/// Whether the graphs have the same nodes, in that sense, and the same outputs.
bool same_steps(const Graph& a, const Graph& b);

/// `node`, with what `change` makes of each body that it has.
Node with_bodies(Node node, FunctionRef<Graph(const Graph&)> change);

}  // namespace glueball::symbol
