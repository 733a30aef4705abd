#pragma once

#include <string>
#include <vector>

#include "glueball/io/safetensors.h"

// NumPy's files. Readers take either byte order and either memory order, and never unpickle: an
// array of objects, like any other dtype that tensors lack, raises `FormatError` with its name.

namespace glueball::io {

/// The array in the .npy file at `path`.
Tensor load_npy(const std::string& path);

/// Writes `tensor` to `path` atomically, as `numpy.save` does. NumPy has no bfloat16, which raises.
void save_npy(const std::string& path, const Tensor& tensor);

/// The arrays in the .npz file at `path`, compressed or not, in the file's order.
std::vector<NamedTensor> load_npz(const std::string& path);

/// Options of `save_npz`.
struct NpzOptions {
  /// Deflates each array, as `numpy.savez_compressed` does.
  bool compressed = false;
};

/// Writes `tensors` to `path` atomically, as `numpy.savez` does.
void save_npz(const std::string& path, const std::vector<NamedTensor>& tensors,
              const NpzOptions& options = {});

}  // namespace glueball::io
