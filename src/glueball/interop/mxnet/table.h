#pragma once

#include "glueball/interop/mxnet/row.h"

namespace glueball::mxnet {

/// An operator with its attributes.
struct Operator {
  /// It is `symbol::Refused` if it cannot run.
  std::shared_ptr<const symbol::Operation> operation;
  /// Whether a row defines it. If none does, nothing is known of its inputs and outputs.
  bool is_known = false;
  std::vector<Input> inputs;
  /// What follows "NODE_" in the name of each visible output.
  std::vector<std::string> outputs;
};

/// The operator called `name`. A malformed attribute raises `FormatError`.
Operator make_operator(const std::string& name, const AttributeMap& attributes,
                       const NodeContext& context = {});

/// Whether a row has this name or alias.
bool has_operator(const std::string& name);

/// The names of each row: that of an operator, and those of its aliases and close relatives.
std::vector<std::vector<std::string>> operator_names();

}  // namespace glueball::mxnet
