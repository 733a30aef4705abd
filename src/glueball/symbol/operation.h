#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "glueball/engine/op.h"
#include "glueball/params/parameter.h"

namespace glueball::symbol {

/// What an operation works on.
struct Invocation {
  std::span<const Tensor* const> operands;
  /// Whether the graph is done with operand 0, whose memory a result may then take.
  engine::FirstInput first;
  /// The slots behind the symbol's parameters, for an operation that updates one.
  std::span<const Parameter> parameters;
};

/// What a node does. It computes only by calling operators, so a graph needs no gradients, planner
/// or kernels of its own, and tracing one turns any operation into primitives and updates.
class Operation {
 public:
  virtual ~Operation() = default;

  /// What files and errors call it.
  virtual std::string_view name() const = 0;
  /// Applies it, and returns all of its outputs.
  virtual engine::Results run(const Invocation& invocation) const = 0;
};

/// One of the library's primitive operators, with its attributes.
class Primitive final : public Operation {
 public:
  Primitive(const engine::Op& op, engine::Words attributes);

  const engine::Op& op() const { return op_; }
  engine::Words attributes() const { return attributes_; }
  std::string_view name() const override { return op_.name; }
  engine::Results run(const Invocation& invocation) const override;

 private:
  const engine::Op& op_;
  std::vector<std::int64_t> attributes_;
  bool is_cast_;
};

/// Stores its operand in a parameter. Its output is what the parameter holds afterwards, which for
/// frozen state is the old value.
class Update final : public Operation {
 public:
  static constexpr std::string_view op_name = "update_parameter";

  explicit Update(int parameter) : parameter_(parameter) {}

  int parameter() const { return parameter_; }
  std::string_view name() const override { return op_name; }
  engine::Results run(const Invocation& invocation) const override;

 private:
  int parameter_;
};

}  // namespace glueball::symbol
