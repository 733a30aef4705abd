#pragma once

#include <functional>

#include "glueball/interop/call.h"
#include "glueball/interop/onnx/attributes.h"

// How a file in operators/ defines one of ONNX's operators:
//
//   void squeeze_row(Op& op) {
//     op.takes(1, op.opset < 13 ? 1 : 2);
//     const SizeList axes = op.size_list("axes", /*operand=*/1, /*since=*/13);
//     op.run = [=](const Call& x) { return axes.given() ? ... axes.integers(x) ... };
//   }
//
// A row reads all of its attributes before it returns, and its functions capture by value. Any that
// it leaves unread refuses the node. It computes with `Size` and `Shape`, and never skips a step
// because a size is 1, so that an imported model exports again with dynamic axes. It needs no rules
// for dtypes or shapes, and nothing special for arithmetic on shapes, which the reader keeps on the
// host.

namespace glueball::onnx {

struct NodeProto;

using interop::Outputs;

/// The newest version of the standard operators that the rows know.
inline constexpr int latest_opset = 29;

/// The operands of one run of a node.
class Call : public interop::Call {
 public:
  using interop::Call::Call;

  /// Whether the node has that operand.
  bool has(int index) const { return (*this)[index].defined(); }
  /// The elements of an integer operand as sizes, which stay symbolic in a trace.
  Shape sizes(int index) const;
  /// The same for an operand of one element.
  Size single_size(int index) const;
  /// The elements as plain numbers, as for axes. A trace fixes them.
  Dims integers(int index) const { return sizes(index).dims(); }
  /// The elements of a float operand, which the row must name in `Op::fixed`. A trace refuses them
  /// unless they are constant.
  std::vector<double> reals(int index) const;
  /// The same for an operand of one element.
  double real(int index) const;
};

/// A list of integers that is an attribute in old opsets, and an operand in new ones.
struct SizeList {
  std::optional<Dims> attribute;
  /// It is -1 if the node has no such operand.
  int operand = -1;

  /// Whether the node has it in either way. If not, the list is empty.
  bool given() const { return attribute || operand >= 0; }
  /// As `Call`'s.
  Shape sizes(const Call& x) const;
  Dims integers(const Call& x) const { return sizes(x).dims(); }
};

/// What a float initialiser becomes because of one place where it is used.
enum class Role : std::uint8_t { weight, state, fixed };

/// One use of an operator. A row reads its attributes, and sets whatever differs from the defaults.
class Op : public Attributes {
 public:
  /// `constants` has the value of each operand that is known at import, and may be shorter.
  Op(const NodeProto& node, int version, std::span<const Tensor> constants = {});

  /// The node's `op_type`.
  const std::string name;
  /// The version of the operator's domain that the file imports.
  const int opset;

  /// Returns the outputs, of which it may leave out those after the last that the node wants.
  std::function<Outputs(const Call&)> run;
  /// The most outputs that `run` gives. A node that wants more is refused.
  int outputs = 1;
  /// Whether `run` draws, or asks for the train mode, so that constants do not decide its result.
  bool varies = false;
  /// What a drawing shows.
  std::string settings;

  /// Says that the first `least` operands are required, and that there are at most `most`. A row
  /// that does not call this or `variadic` takes exactly one.
  void takes(int least, int most);
  void takes(int count) { takes(count, count); }
  /// Takes any number of operands from 1, and returns it.
  int variadic();
  /// Keeps initialisers in these places constant, as for `Clip`'s bounds, and not trainable.
  void fixed(std::initializer_list<int> operands);
  /// Makes initialisers in these places state, which `run` changes by `Invocation::update`.
  void state(std::initializer_list<int> operands);

  /// How many operands and outputs the node has, up to the last that is not left out.
  int operand_count() const;
  int output_count() const;
  /// Whether the node has that operand, and whether it names that output.
  bool has_operand(int index) const;
  bool wants(int output) const;
  /// The value of an operand if it is an integer, a bool or a scalar that is known at import, and
  /// else an undefined tensor. It lets a row refuse early, but `run` must not rely on having it.
  Tensor constant(int index) const;
  /// The attribute `key` before the opset `since`, and that operand from then on.
  SizeList size_list(Key key, int operand, int since);

  /// For the table: whether the row said what it takes, and the role of each operand.
  bool has_arity() const { return has_arity_; }
  const std::vector<Role>& roles() const { return roles_; }

 private:
  void set_role(std::initializer_list<int> operands, Role role);

  const NodeProto& node_;
  std::span<const Tensor> constants_;
  std::vector<Role> roles_;
  bool has_arity_ = false;
};

/// An operator, and what defines it.
struct Row {
  /// The `op_type`, after "DOMAIN." if it is not a standard one.
  std::string_view name;
  /// The oldest opset whose operator the row is right for. Older nodes are refused.
  int since;
  /// A function, or a lambda with no captures.
  void (*define)(Op&);
};

using Rows = std::vector<Row>;

}  // namespace glueball::onnx
