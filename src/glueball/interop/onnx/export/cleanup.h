#pragma once

#include <string>
#include <unordered_set>

#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx::exporting {

/// Drops the nodes and the initialisers that no output needs, and each `Identity` whose output the
/// node before it can give. Names must be unique across subgraphs. It returns those still in use,
/// as they were before.
std::unordered_set<std::string> clean_up(GraphProto& graph);

}  // namespace glueball::onnx::exporting
