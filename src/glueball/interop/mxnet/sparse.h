#pragma once

#include "glueball/engine/tensor.h"

namespace glueball::mxnet {

/// A sparse array as a file has it.
struct SparseArray {
  Dims dims;
  /// The stored rows, or with `row_starts` the stored elements.
  Tensor values;
  /// The row, or with `row_starts` the column, of each of `values`.
  Tensor indices;
  /// For a `csr` matrix: where each row starts among `values`, and then where the last ends.
  Tensor row_starts;
};

/// Makes the sparse arrays of one file dense, as long as they stay in proportion to that file.
class Densifier {
 public:
  explicit Densifier(std::int64_t file_size);

  /// Parts that do not fit each other raise `FormatError`.
  Tensor operator()(const SparseArray& array);

 private:
  std::int64_t bytes_left_;
};

}  // namespace glueball::mxnet
