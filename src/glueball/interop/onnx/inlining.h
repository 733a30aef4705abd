#pragma once

#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx {

/// The model's graph with each call of a local function replaced by that function's nodes, and with
/// every node, in subgraphs too, after those that it depends on.
GraphProto flat_graph(const ModelProto& model);

/// What errors call `node`, as in "conv1 (Conv)".
std::string describe(const NodeProto& node);

}  // namespace glueball::onnx
