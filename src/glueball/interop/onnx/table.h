#pragma once

#include <memory>

#include "glueball/interop/onnx/row.h"

namespace glueball::onnx {

/// An operator with its attributes.
struct Operator {
  /// It is `symbol::Refused` if it cannot run.
  std::shared_ptr<const symbol::Operation> operation;
  /// One for each input of the node.
  std::vector<Role> roles;
  /// As `Op::varies`.
  bool varies = false;
};

/// The operator of `node`, with the arguments of `Op`. A malformed node raises `FormatError`.
Operator make_operator(const NodeProto& node, int opset, std::span<const Tensor> constants = {});

/// What the row that has filled in `op` made of it.
Operator finish(Op& op);

/// Every row, by name. The reader itself knows `Constant`, `If`, `Loop` and `Scan`.
const Rows& all_rows();

}  // namespace glueball::onnx
