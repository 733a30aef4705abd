#pragma once

#include "glueball/symbol/operation.h"

namespace glueball::onnx {

/// What `operation` gives for short lists of sizes, worked out on `Size`s, so that a trace knows
/// each element as it would a model's own arithmetic. It is empty where that cannot be done.
std::optional<engine::Results> run_on_sizes(const symbol::Operation& operation,
                                            const symbol::Invocation& invocation);

}  // namespace glueball::onnx
