#pragma once

#include <string>
#include <vector>

#include "glueball/io/safetensors.h"

namespace glueball::mxnet {

/// Options of `save_arrays`.
struct SaveOptions {
  /// Whether the file is for MXNet's NumPy-shape mode, which reads no other. One with an array of
  /// rank 0 always is, as the classic mode has no such arrays.
  bool numpy_shape = false;
};

/// Replaces `path`, in one step, with a `.params` file that MXNet 1.x reads. With no names at all
/// it holds a list.
void save_arrays(const std::string& path, const std::vector<io::NamedTensor>& arrays,
                 SaveOptions options = {});

}  // namespace glueball::mxnet
