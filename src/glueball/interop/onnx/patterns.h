#pragma once

#include "glueball/interop/onnx/messages.h"
#include "glueball/symbol/operation.h"

namespace glueball::onnx {

/// What is known of the values before a node.
class EarlierValues {
 public:
  /// The standard operator's node whose first output is `name`, or null.
  virtual const NodeProto* producer(const std::string& name) const = 0;
  /// The value if it is a constant, and else an undefined tensor.
  virtual Tensor constant(const std::string& name) const = 0;

 protected:
  ~EarlierValues() = default;
};

/// One call that gives what a node and some before it do.
struct Recognised {
  std::shared_ptr<const symbol::Operation> operation;
  /// The names of its operands, with "" for an absent one.
  std::vector<std::string> inputs;
};

/// Attention, GELU or LayerNorm, if `node` is the last of those that exporters write for it.
std::optional<Recognised> recognise(const NodeProto& node, int opset, const EarlierValues& values);

}  // namespace glueball::onnx
