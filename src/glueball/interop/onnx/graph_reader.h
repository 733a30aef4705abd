#pragma once

#include "glueball/interop/onnx/initializers.h"

namespace glueball::onnx {

/// The definition and the parameters of a `flat_graph`, whose standard operators are of `opset`.
Stock read_graph(const GraphProto& graph, int opset);

}  // namespace glueball::onnx
