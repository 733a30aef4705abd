#pragma once

#include <array>
#include <cstdint>

#include "glueball/base/memory.h"
#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/gemm/convolution.h"
#include "glueball/kernels/scratch.h"

namespace glueball::kernels::winograd {

using gemm::Range;

/// Along one axis: the taps of a filter, the outputs of a tile, and the inputs that they read.
inline constexpr int filter_side = 3;
inline constexpr int output_side = 4;
inline constexpr int input_side = output_side + filter_side - 1;

/// The values in a filter.
inline constexpr int taps = filter_side * filter_side;

/// The values in a transformed tile or filter.
inline constexpr int points = input_side * input_side;

/// A product is summed in chains of this length, which are added in order. Short chains lose less
/// to rounding, which the last transform magnifies. A change changes results.
inline constexpr std::int64_t chain_length = 32;

/// A tile's sample, and its first output pixel there.
struct Corner {
  std::int64_t sample = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
};

/// The tiles that cover a batch of outputs, numbered by sample, then downwards, then across.
struct Tiling {
  explicit Tiling(const gemm::Convolution& sizes)
      : down(ceil_div(sizes.windows[0].output, output_side)),
        across(ceil_div(sizes.windows[1].output, output_side)),
        count(sizes.batch * down * across) {}

  Corner operator[](std::int64_t tile) const {
    return {tile / across / down, tile / across % down * output_side, tile % across * output_side};
  }

  std::int64_t down;
  std::int64_t across;
  std::int64_t count;
};

/// Some channels of some tiles. In `Matrices` they are the columns and the rows.
struct Selection {
  Tiling tiling;
  Range tiles;
  Range channels;
};

/// A batch of images whose channels are adjacent in memory.
template <class T>
struct Images {
  T* data = nullptr;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t sample_stride = 0;
  std::int64_t line_stride = 0;
  std::int64_t pixel_stride = 0;
  /// How far above and to the left of its corner a tile starts in these images.
  std::int64_t top = 0;
  std::int64_t left = 0;

  /// Dense images of this size.
  static Images dense(T* data, std::int64_t height, std::int64_t width, std::int64_t channels) {
    return {data, height, width, height * width * channels, width * channels, channels};
  }
};

/// An operand as `Images`: a view if its channels are adjacent, and otherwise a copy.
class Operand {
 public:
  /// An array with the shape of the convolution's input, or of its output.
  static Operand input(const gemm::Convolution& sizes, const gemm::Strided<const float>& array);
  static Operand output(const gemm::Convolution& sizes, const gemm::Strided<const float>& array);

  const Images<const float>& images() const { return images_; }

 private:
  Operand(const gemm::Strided<const float>& array, const std::array<std::int64_t, 4>& shape);

  Images<const float> images_;
  Buffer copy_;
};

/// A matrix for each point, in the transformed domain. Its columns are channels, cut into blocks
/// of `width`; in memory the order is block, point, row, column.
struct Matrices {
  /// Matrices of up to `rows` rows. The spare cache line keeps the points in different sets.
  constexpr Matrices(std::int64_t rows, std::int64_t block_width, float* memory = nullptr)
      : data(memory),
        width(block_width),
        point_stride(rows * block_width + block_alignment / std::int64_t{sizeof(float)}) {}

  std::int64_t block_stride() const { return points * point_stride; }

  /// Points `data` at new memory for this many blocks, which the result owns.
  [[nodiscard]] Scratch allocate(std::int64_t blocks) {
    Scratch buffer(blocks * block_stride() * sizeof(float));
    data = buffer.data<float>();
    return buffer;
  }

  /// The same matrices from a later block and point on.
  Matrices from(std::int64_t block, std::int64_t point = 0) const {
    Matrices rest = *this;
    rest.data += block * block_stride() + point * point_stride;
    return rest;
  }

  float* data;
  std::int64_t width;
  std::int64_t point_stride;
};

/// A block of 3x3 filters, packed: `count` of one kind of channel, up to a chain, by `columns` of
/// the other. In memory the order is vector of columns, the chain's channel, tap, lane.
template <class T>
struct Filters {
  /// The elements that `columns` columns take, if that is a whole number of vectors.
  static std::int64_t size(std::int64_t columns) { return columns * chain_length * taps; }

  /// The filters of the vector that starts at `column`.
  T* from(std::int64_t column) const { return data + size(column); }

  T* data = nullptr;
  std::int64_t count = 0;
  std::int64_t columns = 0;
};

}  // namespace glueball::kernels::winograd
