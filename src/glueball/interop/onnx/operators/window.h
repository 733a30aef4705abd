#pragma once

#include "glueball/interop/onnx/row.h"
#include "glueball/ops/convolution.h"

namespace glueball::onnx {

/// Where the windows of a convolution or a pooling lie, with a value for each spatial axis.
struct Placement {
  Dims kernel;
  Dims strides;
  Dims dilations;
  /// All those before the axes, then all those after.
  Dims pads;

  int rank() const { return static_cast<int>(kernel.size()); }
  /// How many elements a window spans on the spatial axis `i`.
  std::int64_t reach(int i) const { return (kernel[i] - 1) * dilations[i] + 1; }
  /// The position in the input of each tap of `count` windows on that axis, as (count, taps).
  Tensor taps(int i, Size count) const;
  ConvolutionOptions in_groups(std::int64_t groups) const {
    return {.stride = strides, .padding = pads, .dilation = dilations, .groups = groups};
  }
};

/// The attributes `kernel_shape`, `strides`, `dilations`, `pads` and `auto_pad`.
class Window {
 public:
  explicit Window(Op& op);

  /// The windows of `kernel` with the stated pads, whatever `auto_pad` is.
  Placement stated(const Dims& kernel) const;
  /// The windows of `kernel` over `x`, which is (batch, channels, spatial...).
  Placement over(const Tensor& x, const Dims& kernel) const;
  /// The spatial sizes of `weight`, which must be any `kernel_shape`.
  Dims kernel_of(const Tensor& weight) const;

  /// The `kernel_shape`, which may be empty.
  const Dims& kernel() const { return given_.kernel; }
  /// Whether `auto_pad` is set, and whether it keeps the size but for the stride.
  bool is_automatic() const { return auto_pad_ != "NOTSET"; }
  bool keeps_size() const { return auto_pad_.starts_with("SAME"); }
  /// How much of the padding `total` goes before an axis.
  std::int64_t share_before(std::int64_t total) const {
    return auto_pad_ == "SAME_UPPER" ? total / 2 : total - total / 2;
  }
  /// As in "3x3/2x2".
  std::string settings() const;

 private:
  Placement given_;
  std::string_view auto_pad_;
};

/// A list attribute whose values are from `least` to `largest_count`. It is empty if it is absent.
Dims read_counts(Op& op, Op::Key key, std::int64_t least);

}  // namespace glueball::onnx
