#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "glueball/io/safetensors.h"
#include "glueball/params/store.h"

// A store as the contents of a safetensors file. Exports and checkpoints add to these contents.

namespace glueball {

/// Starts the names of tensors that are no parameters, such as the constants of an exported graph.
inline constexpr std::string_view reserved_prefix = ".glueball.";

/// A tensor of a file with all its names, of which the first is the one that it is stored under.
struct SavedSlot {
  std::vector<std::string> names;
  Tensor value;
};

/// One tensor for each slot of `store`, with the other names and the format version as metadata.
/// A parameter that has no value raises.
io::Safetensors to_safetensors(const ParameterStore& store);

/// The tensors of `contents`, from any writer, with their aliases. Errors call it `source`.
std::vector<SavedSlot> saved_slots(const io::Safetensors& contents, std::string_view source);

/// Sets the parameters of `store` to the values of their names in `saved`: all, or none. An error
/// names the option that would lift it, unless a caller that offers none gives its own `advice`.
LoadReport load_slots(const ParameterStore& store, const std::vector<SavedSlot>& saved,
                      std::string_view source, const LoadOptions& options = {},
                      std::optional<std::string_view> advice = std::nullopt);

/// Whether a store takes the file at `path` for NumPy's archive, and not for safetensors.
bool is_npz(std::string_view path);

}  // namespace glueball
