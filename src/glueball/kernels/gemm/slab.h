#pragma once

#include <cstdint>

#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/gemm/convolution.h"
#include "glueball/kernels/gemm/schedule.h"
#include "glueball/kernels/scratch.h"

namespace glueball::kernels::gemm {

/// Consecutive output pixels of a convolution: whole samples, or a band of one sample's lines along
/// the first spatial axis.
struct Slab {
  Range samples;
  Range lines;

  /// The offset of the first pixel, in an array of the output's shape with these strides.
  std::int64_t first_pixel(const Dims& strides) const {
    return samples.first * strides[0] + lines.first * strides[2];
  }

  /// The pixels' offsets from the first, in such an array.
  Axes pixels(const Convolution& sizes, const Dims& strides) const;
};

/// All output pixels, cut into slabs.
struct Slabs {
  Cut samples;
  Cut lines;

  /// Slabs of about `pixels` pixels, for a nonempty output. The per-sample shape sets their size.
  static Slabs of(const Convolution& sizes, std::int64_t pixels);

  std::int64_t count() const { return samples.count * lines.count; }
  Slab operator[](std::int64_t i) const {
    return {samples[i / lines.count], lines[i % lines.count]};
  }
};

/// The output pixels of one sample.
std::int64_t pixels_of(const Convolution& sizes);

/// The strides of a dense channels-last array, with each window's `extent` on its axis.
Dims channels_last_strides(const Convolution& sizes, std::int64_t channels,
                           std::int64_t Window::* extent);

/// The input that a slab reads, as a matrix with a row for each pixel and a column for each tap and
/// channel of a group. It is a view: of the input, or of a padded copy of the slab's part of it.
template <class T>
class Receptive {
 public:
  Receptive(const Convolution& sizes, const Strided<const T>& input, const Slab& slab);

  /// Whether some slab of this convolution needs a copy.
  static bool copies(const Convolution& sizes, const Dims& input_strides);

  /// The matrix of one group.
  Matrix<T> operator[](std::int64_t group) const {
    return {first_.data + group * group_stride_, first_.rows, first_.columns};
  }

 private:
  Strided<const T> pad(const Convolution& part, const Strided<const T>& input);

  Matrix<T> first_;
  std::int64_t group_stride_ = 0;
  Scratch padded_;
};

}  // namespace glueball::kernels::gemm
