#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/engine/op.h"
#include "glueball/params/parameter.h"
#include "glueball/symbol/dtype_map.h"

namespace glueball::symbol {

class ShapeInference;
class TypeInference;

/// What an operation works on.
struct Invocation {
  /// An absent one is an undefined tensor.
  std::span<const Tensor* const> operands;
  /// The parameter that each operand is the value of. It is null for any other, and for all in a
  /// run that only infers shapes.
  std::span<const Parameter* const> slots;
  int output_count = 1;
  /// Whether the graph is done with operand 0, whose memory a result may then take.
  engine::FirstInput first = engine::FirstInput::kept;
  /// Any dtype among the operation's attributes goes through this.
  DTypeMap dtypes;

  /// Stores `value` in the parameter behind `operand`, if there is one. It returns what that holds
  /// afterwards, which for frozen state is the old value.
  Tensor update(int operand, const Tensor& value) const;
};

/// What a node does. It computes only by calling operators, so a graph needs no gradients, planner
/// or kernels of its own, and tracing one turns any operation into primitives and updates.
class Operation {
 public:
  /// What a node is there for, which decides whether it stays when its graph is cut.
  enum class Purpose : std::uint8_t {
    value,   // It stays if an output is used.
    update,  // It stays if the parameter that is its last operand is used.
    check,   // It stays if its operands do, or can be had from sizes of values that do.
    size,    // As `value`, but it only reads shapes or computes with sizes.
  };

  /// What the node would have meant to an older writer of its format.
  struct Alternative {
    std::shared_ptr<const Operation> operation;
    /// What to tell a user whose model fits only so.
    std::string advice;
  };

  virtual ~Operation() = default;

  /// What files and errors call it.
  virtual std::string_view name() const = 0;
  /// Applies it, and returns all of its outputs.
  virtual engine::Results run(const Invocation& invocation) const = 0;

  /// States how the dtypes of the operands and the outputs follow from each other.
  virtual void infer_types(TypeInference& /*types*/) const {}
  /// States the shapes of parameters, as far as other shapes decide them. Those of the outputs need
  /// no rule, as they come from a `run` that does no arithmetic.
  virtual void infer_shapes(ShapeInference& /*shapes*/) const {}

  virtual Purpose purpose() const { return Purpose::value; }
  /// Whether it runs without that operand too, as a loss head does without its label.
  virtual bool is_optional(int /*operand*/) const { return false; }
  /// What keeps it from running, each as in "the operator 'Foo'".
  virtual std::vector<std::string> unsupported() const { return {}; }
  virtual std::optional<Alternative> alternative() const { return std::nullopt; }
  /// The attributes that a drawing shows, as in "3x3/2, 64".
  virtual std::string settings() const { return {}; }
};

/// Stands in for an operator that cannot run, so that its graph still opens and can be cut.
class Refused final : public Operation {
 public:
  /// `reasons` are what `unsupported` returns.
  Refused(std::string name, std::vector<std::string> reasons)
      : name_(std::move(name)), reasons_(std::move(reasons)) {}

  std::string_view name() const override { return name_; }
  engine::Results run(const Invocation& invocation) const override;
  std::vector<std::string> unsupported() const override { return reasons_; }

 private:
  std::string name_;
  std::vector<std::string> reasons_;
};

}  // namespace glueball::symbol
