#pragma once

#include "glueball/interop/onnx/export/step.h"
#include "glueball/symbol/control_flow.h"

namespace glueball::onnx::exporting {

/// What a graph's sources stand for.
struct Sources {
  Values inputs;
  Values parameters;
  Values constants;
};

/// Adds the nodes of a traced `graph`, and returns its outputs. It runs the example alongside,
/// since only the operators know the dtypes and the ranks of their results.
Values translate(Builder& b, const symbol::Graph& graph, const Sources& sources);

/// Adds the `If`, `Loop` or `Scan` for `flow`, which gave `results` in the example.
Values translate_flow(Builder& b, const symbol::Flow& flow, const Values& operands,
                      const Tensors& results);

/// The value on `wire` that was `example`. Each `unrelated` size gets an identity of its own, as do
/// all sizes if there are no `extents`.
Value make_value(Wire wire, const Tensor& example,
                 const std::optional<symbol::Extents>& extents = {});

/// The type of `value` with its fixed sizes, under `name`.
ValueInfoProto describe(const std::string& name, const Value& value);

}  // namespace glueball::onnx::exporting
