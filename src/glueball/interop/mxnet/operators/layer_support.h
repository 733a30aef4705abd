#pragma once

#include "glueball/interop/mxnet/row.h"

// What the rows of layers with weights or windows have in common.

namespace glueball::mxnet {

/// A required attribute that counts something.
std::int64_t count_attribute(Op& op, Op::Key key);

/// The size of operand 0 on `axis`, or `unknown_size`.
std::int64_t data_size(const ShapeInference& shapes, std::int64_t axis);

/// Raises unless `weight` starts with the sizes that the node's attributes give it.
void check_weight(const Tensor& weight, const Dims& start);

/// How the windows of a convolution or a pooling lie.
struct Window {
  /// Reads `kernel`, `stride`, `pad` and `layout`.
  explicit Window(Op& op);

  /// An attribute with a value for each axis of the kernel, of at least `least`, its default.
  Dims per_axis(Op& op, Op::Key key, std::int64_t least) const;
  /// As in "3x3/2".
  std::string settings() const;
  /// `x` with its channels on axis 1, which must have the kernel's axes after that.
  Tensor to_channels_first(const Tensor& x) const;
  /// The other way.
  Tensor to_layout(const Tensor& y) const;

  Dims kernel;
  Dims stride;
  Dims pad;
  bool channels_last;
};

/// Whether the `layout` attribute has the channels on the last axis.
bool has_channels_last(Op& op);

}  // namespace glueball::mxnet
