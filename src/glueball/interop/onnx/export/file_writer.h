#pragma once

#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx {

/// The most bytes of weights that a model's own file holds. A message must stay under 2 GiB, and
/// this leaves 64 MiB of that to the graph.
inline constexpr std::int64_t most_inline_bytes = (std::int64_t{1} << 31) - (std::int64_t{1} << 26);

/// Writes `model` to `path`, atomically. If its initialisers have more than `inline_limit` bytes,
/// they go to `path` + ".data". Neither file is replaced until both are written.
void save_model(const std::string& path, const ModelProto& model,
                std::int64_t inline_limit = most_inline_bytes);

}  // namespace glueball::onnx
