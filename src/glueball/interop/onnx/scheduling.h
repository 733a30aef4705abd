#pragma once

#include "glueball/symbol/operation.h"

// When a node's arithmetic is done: at import, on the host during the call, or with the rest.

namespace glueball::onnx {

/// The results of `operation` on `constants`, of which an absent one is undefined. It is empty if
/// they are much larger than the constants, or if it raises, as it may in a branch never taken.
std::optional<engine::Results> fold(const symbol::Operation& operation, const Tensors& constants,
                                    int output_count);

/// `operation` as a graph holds it. It runs only if it is needed, and at once even in a hybrid
/// region if it works on indices, or is `from_shapes`: decided by shapes and constants alone. The
/// host can then read its results without cutting the open graph.
std::shared_ptr<const symbol::Operation> scheduled(
    std::shared_ptr<const symbol::Operation> operation, bool from_shapes);

}  // namespace glueball::onnx
