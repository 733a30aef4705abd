#pragma once

#include <functional>

#include "glueball/interop/call.h"
#include "glueball/interop/import_options.h"
#include "glueball/interop/mxnet/attributes.h"
#include "glueball/symbol/graph.h"
#include "glueball/symbol/inference.h"
#include "glueball/symbol/operation.h"

// How a file in operators/ defines one of MXNet's operators:
//
//   void fully_connected(Op& op) {
//     const std::int64_t units = op.integer("num_hidden");
//     op.inputs = {"data", weight_input("weight"), filled_input("bias", 0)};
//     op.shapes = [=](ShapeInference& shapes) { shapes.require(operand(2), {units}); };
//     op.run = [](const Call& x) { return matmul(x[0], transpose(x[1])) + x[2]; };
//   }
//
// A row reads all of its attributes before it returns, and its functions capture by value. Any that
// it leaves unread refuses the node. It computes with `Size` and `Shape`, and never skips a step
// because a size is 1, so that an imported model exports again with dynamic axes.

namespace glueball::mxnet {

using interop::Call;
using interop::Outputs;
using symbol::operand;
using symbol::output;
using symbol::ShapeInference;
using symbol::TypeInference;

/// One of an operator's inputs, under MXNet's name for it.
struct Input {
  Input(const char* called);
  Input(std::string called, symbol::ParameterSettings role = {});

  std::string name;
  /// What a variable in this place is. With an `init` it is a weight, and so no input of the model.
  symbol::ParameterSettings settings;
  /// Whether the operator runs without it too, as a loss head does without its label.
  bool is_optional = false;
};

/// A weight that starts out random.
Input weight_input(std::string name);
/// A weight whose elements start out as `value`, such as a bias.
Input filled_input(std::string name, double value);
/// An input that `run` can do without.
Input optional_input(std::string name);

/// What a row may need to know besides the attributes.
struct NodeContext {
  /// How many inputs the node has, or -1 if the row is to say.
  int operand_count = -1;
  /// The MXNet that wrote the graph: 10901 is 1.9.1.
  int version = 10901;
  /// Whether the graph was saved in NumPy-shape mode, where a size of 0 is no unknown size.
  bool numpy_shape = false;
  /// Each has all of its variables as `parameters`, in the order that binds them.
  std::vector<symbol::Definition> subgraphs;
  GraphOptions options;
};

/// One use of an operator. A row reads its attributes, and sets whatever differs from the defaults.
class Op : public Attributes {
 public:
  Op(std::string called, AttributeMap attributes, const NodeContext& node);

  /// The name or the alias that the node uses.
  const std::string name;
  const NodeContext& context;

  /// By default "data".
  std::vector<Input> inputs;
  /// What follows "NODE_" in the name of each visible output: by default "output". MXNet numbers
  /// the only visible one too, if there are hidden ones and the operator names none.
  std::vector<std::string> outputs;
  /// Returns the visible outputs.
  std::function<Outputs(const Call&)> run;
  /// By default all operands and outputs have one dtype.
  std::function<void(TypeInference&)> types;
  /// The shapes of weights and labels. The outputs need no rule.
  std::function<void(ShapeInference&)> shapes;
  /// What a drawing shows.
  std::string settings;
  /// What to tell a user whose shapes fit only with `legacy_pooling`, if that changes this node.
  std::string legacy_advice;

  /// Makes the inputs "arg0", "arg1" and so on, as many as the attribute `key` says or else as the
  /// node has, and returns their number.
  int variadic(Key key = "num_args");
  /// Makes the outputs "output0", "output1" and so on.
  void numbered_outputs(std::int64_t count);
};

/// An operator: its name and then its aliases, with spaces between, and what defines it.
struct Row {
  using Define = void (*)(Op&);

  /// For a function, or a lambda with no captures, which is the cheapest to compile.
  Row(std::string_view called, Define definition);
  /// For a lambda with captures, as a helper that makes many rows has.
  template <std::invocable<Op&> F>
    requires(!std::convertible_to<F, Define>)
  Row(std::string_view called, F definition) : names(called), define(std::move(definition)) {}
  Row(const Row&);
  ~Row();

  /// A literal.
  std::string_view names;
  std::function<void(Op&)> define;
};

using Rows = std::vector<Row>;

}  // namespace glueball::mxnet
