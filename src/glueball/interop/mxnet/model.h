#pragma once

#include "glueball/interop/open_file.h"
#include "glueball/interop/saved_model.h"

// An MXNet model is two files: `x-symbol.json` and `x-0010.params`.

namespace glueball::mxnet {

/// The graph in `file`, with no weights yet.
SavedModel read_model(OpenFile& file, const GraphOptions& options);

/// Gives `model` those arrays of `file` that are variables of its graph.
void add_weights(SavedModel& model, OpenFile& file);

/// The file of the last epoch beside the graph at `path`, or else `x.params`, if there is one.
std::optional<std::string> weights_beside(const std::string& path);

/// The epoch in a name such as `x-0010.params`.
std::optional<int> epoch_in(std::string_view path);

}  // namespace glueball::mxnet
