#pragma once

#include <limits>
#include <optional>

#include "glueball/engine/tensor.h"

// Comparing and choosing boxes, each of which is (x1, y1, x2, y2) on the last axis. No shape here
// depends on values, so a choice is padded with -1.

namespace glueball {

/// The intersection over the union of each of `a`, (..., n, 4), with each of `b`, (..., m, 4), as
/// (..., n, m). It is 0 where they do not meet.
Tensor box_iou(const Tensor& a, const Tensor& b);

/// Options of `non_max_suppression`.
struct SuppressionOptions {
  /// A box goes if its IoU with a better one that stayed is above this.
  double iou_threshold = 0.5;
  /// Only boxes that score above this take part.
  double score_threshold = -std::numeric_limits<double>::infinity();
  /// If defined, an integer for each box, which only boxes with the same one can then suppress.
  Tensor classes;
  /// If given, only so many of the best take part.
  std::optional<std::int64_t> candidates;
  /// The length of the result. By default, the number of boxes.
  std::optional<Size> count;
};

/// For `boxes` of (..., n, 4) with `scores` of (..., n), the int64 positions of those that stay, by
/// falling score, and then -1. Equal scores go in their order, and NaN never stays.
Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores,
                           const SuppressionOptions& options = {});

/// Options of `greedy_match`.
struct MatchOptions {
  /// Only scores above this make a pair.
  double threshold = -std::numeric_limits<double>::infinity();
  /// If given, the most pairs in a matrix.
  std::optional<std::int64_t> limit;
};

/// The int64 position of the partner of each row and of each column, or -1.
struct Matches {
  Tensor of_rows;
  Tensor of_columns;
};

/// Pairs the rows and the columns of each matrix of `scores`, always taking the best pair left.
Matches greedy_match(const Tensor& scores, const MatchOptions& options = {});

}  // namespace glueball
