#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "glueball/engine/tensor.h"

namespace glueball::io {

/// The longest header that a file may have. The `safetensors` package has the same limit.
inline constexpr std::uint64_t max_header_bytes = 100'000'000;

/// A tensor under its name in a file.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// What a safetensors file holds. The tensors keep their order.
struct Safetensors {
  std::vector<NamedTensor> tensors;
  std::map<std::string, std::string, std::less<>> metadata;
};

/// Reads the file at `path`. Raises `FileError` if it cannot be read, and `FormatError` if it is
/// damaged.
Safetensors load_safetensors(const std::string& path);

/// Reads the rest of `stream`, which errors call `name`.
Safetensors load_safetensors(std::istream& stream, const std::string& name = "stream");

/// Writes `contents` to `path` atomically. The same contents give the same bytes.
void save_safetensors(const std::string& path, const Safetensors& contents);

/// Writes `contents` to `stream`, which errors call `name`.
void save_safetensors(std::ostream& stream, const Safetensors& contents,
                      const std::string& name = "stream");

}  // namespace glueball::io
