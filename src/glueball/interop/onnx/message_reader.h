#pragma once

#include <string>
#include <string_view>

#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx {

/// The most nodes, attributes and other parts that a model may have, before and after its functions
/// are inlined. Each takes two bytes of a file, but hundreds in memory.
inline constexpr std::int64_t most_parts = 1 << 21;

/// The model in `bytes`, with any external data from beside `path`. Damage raises `FormatError`.
ModelProto read_messages(std::string_view bytes, const std::string& path);

}  // namespace glueball::onnx
