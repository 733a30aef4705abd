#pragma once

#include "glueball/interop/import_options.h"
#include "glueball/io/json.h"
#include "glueball/symbol/graph.h"

namespace glueball::mxnet {

/// The JSON in a graph's file. It says so if the text only stops short.
io::Json parse_graph_json(std::string_view text);

/// What a symbol's JSON computes. All of its variables are parameters, in MXNet's order.
symbol::Definition read_graph(const io::Json& json, const GraphOptions& options);

}  // namespace glueball::mxnet
