#pragma once

#include <initializer_list>
#include <optional>

#include "glueball/base/dims.h"
#include "glueball/base/dtype.h"

// What an operation's rules see of their node. A rule runs again whenever more is known of one of
// the node's values, so it states what it can and leaves the rest.

namespace glueball::symbol {

/// An operand or an output of a node.
struct Port {
  bool is_output;
  int index;
};

constexpr Port operand(int index) { return {false, index}; }
constexpr Port output(int index = 0) { return {true, index}; }

/// What is known of one property of a node's values. A port that the node lacks, or that is
/// absent, is never known and accepts anything.
template <class T>
class Inference {
 public:
  virtual int operand_count() const = 0;
  virtual int output_count() const = 0;
  /// What is known so far.
  virtual std::optional<T> get(Port port) const = 0;
  /// Adds to that. A conflict raises.
  virtual void require(Port port, const T& value) = 0;

 protected:
  ~Inference() = default;
};

/// A shape may have `unknown_size` on some axes, and `require` merges two such.
class ShapeInference : public Inference<Dims> {
 protected:
  ~ShapeInference() = default;
};

class TypeInference : public Inference<DType> {
 public:
  /// The dtype that `port` gets if nothing requires or states another.
  virtual void suggest(Port port, DType dtype) = 0;
  /// The dtype to use where the operation's attributes say `stated`: see `DTypeMap`.
  virtual DType actual(DType stated) const = 0;

  /// Requires of all of `ports` the dtype of the first that has one.
  void same(std::initializer_list<Port> ports);
  /// The same for all of the operands and outputs.
  void all_same();

 protected:
  ~TypeInference() = default;
};

}  // namespace glueball::symbol
