#pragma once

#include "glueball/interop/mxnet/row.h"

// What the rows for images and boxes share.

namespace glueball::mxnet {

/// Raises in the name of `who` unless `x`, which it calls `input`, has as many axes as `pattern`,
/// and the sizes that are not `unknown_size` there.
void expect_shape(std::string_view who, std::string_view input, const Tensor& x,
                  const Dims& pattern);

/// `expect_shape` of (batch, channels, height, width).
void expect_images(std::string_view who, const Tensor& x);

/// An integer attribute from `least` up to a bound that keeps products of a few from overflowing.
std::int64_t read_small(Op& op, Op::Key key, std::int64_t least,
                        std::optional<std::int64_t> fallback = {});

/// A height and a width on the same terms. An empty tuple is the fallback, and one number is both.
Dims read_pair(Op& op, Op::Key key, std::int64_t least, std::optional<std::int64_t> fallback = {});

/// A threshold, as the float32 that MXNet compares with.
double read_threshold(Op& op, Op::Key key, std::optional<double> fallback = {});

/// `numbers` as a vector in the dtype of `x`.
Tensor vector_like(const Tensor& x, const std::vector<double>& numbers);

/// The (x, y) of each place in a grid, as int64 of (height, width, 2).
Tensor grid_places(Size height, Size width);

/// Boxes, with (x, y) on the last axis of each part.
struct Boxes {
  Tensor centre;
  Tensor size;

  /// From (x1, y1, x2, y2) on the last axis.
  static Boxes from_corners(const Tensor& corners);
  /// From (x, y, width, height).
  static Boxes from_centres(const Tensor& centres);
  Tensor corners() const;

  /// These anchors after `offsets`: two moves in units of their size, and two logarithms of growth.
  Boxes moved_by(const Tensor& offsets) const;
  /// The offsets that take these anchors to `targets`.
  Tensor offsets_to(const Boxes& targets) const;
};

}  // namespace glueball::mxnet
