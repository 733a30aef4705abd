#pragma once

#include <string>
#include <string_view>

#include "glueball/interop/onnx/messages.h"

namespace glueball::onnx {

/// Decodes the tensors of one model, copying each one's elements once.
class TensorReader {
 public:
  /// External data lies beside `model_path`, which is empty for a stream.
  explicit TensorReader(std::string model_path) : model_path_(std::move(model_path)) {}

  /// The `TensorProto` in `bytes`.
  TensorProto read(std::string_view bytes) const;
  /// The dense form of the `SparseTensorProto` in `bytes`.
  TensorProto read_sparse(std::string_view bytes);

 private:
  std::string model_path_;
  /// The file's size does not bound the dense forms, so this does.
  std::int64_t sparse_bytes_left_ = std::int64_t{1} << 31;
};

}  // namespace glueball::onnx
