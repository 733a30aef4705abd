#pragma once

#include <set>
#include <string>

#include "glueball/interop/onnx/messages.h"
#include "glueball/interop/onnx/row.h"
#include "glueball/params/store.h"
#include "glueball/symbol/graph.h"

// ONNX does not say which initialisers are weights. Their shapes, values and uses do.

namespace glueball::onnx {

/// The float initialisers of `graph` that are no weights or state, whatever uses them: scalars,
/// masks, and those that only go into operands that a row has `fixed`.
std::set<std::string> fixed_initializers(const GraphProto& graph, int opset);

/// The parameters and the constants of a model that is being read.
class Stock {
 public:
  symbol::Source add_constant(const Tensor& value);
  /// Its name is as close to `name` as a store allows.
  symbol::Source add_parameter(const std::string& name, const Tensor& value, ParameterKind kind);

  symbol::Definition definition;
  ParameterStore parameters;

 private:
  std::set<std::string> names_;
};

}  // namespace glueball::onnx
