#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

// Choices made one at a time, by falling score. Equal scores go in their order, and a NaN is never
// chosen. Arrays are dense, and those of no stated type are float32 or float64.

namespace glueball::kernels {

/// `batch` sets of `boxes` boxes, and the terms on which they are chosen.
struct Suppression {
  DType dtype;
  std::int64_t batch;
  std::int64_t boxes;
  /// How many of the best take part.
  std::int64_t candidates;
  /// The length of each set's result.
  std::int64_t count;
  double iou_threshold;
  double score_threshold;
};

/// Writes the positions of the boxes that no better one of their class overlaps, and then -1.
void suppress(const Suppression& task, const void* corners, const void* scores,
              const std::int64_t* classes, std::int64_t* kept);

/// `batch` matrices of scores, and the terms on which their rows and columns are paired.
struct Matching {
  DType dtype;
  std::int64_t batch;
  std::int64_t rows;
  std::int64_t columns;
  /// The most pairs in a matrix.
  std::int64_t limit;
  double threshold;
};

/// Writes each row's column and each column's row, or -1.
void match(const Matching& task, const void* scores, std::int64_t* of_rows,
           std::int64_t* of_columns);

}  // namespace glueball::kernels
