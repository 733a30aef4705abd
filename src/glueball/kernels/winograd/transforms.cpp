#include "glueball/kernels/winograd/transforms.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/winograd/transforms.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/highway.h>

#include "glueball/kernels/winograd/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::winograd::HWY_NAMESPACE {
namespace {

/// A square of vectors in memory.
template <class T>
struct Square {
  T* data;
  std::int64_t down;
  std::int64_t across;
};

/// Takes a square of side `from` to one of side `to`: down the columns, then along the lines.
template <int from, int to>
HWY_INLINE void transform_square(Square<const float> source, Square<float> result) {
  const auto transform = [](const Line<from>& line) HWY_ATTR __attribute__((always_inline)) {
    if constexpr (from == to) {
      return interpolate(line);
    } else if constexpr (from < to) {
      return evaluate(line);
    } else {
      return collect<to>(line);
    }
  };
  Line<from> half[to];
#pragma GCC unroll 6
  for (int x = 0; x < from; ++x) {
    const Line<to> column =
        transform(load_line<from>(source.data + x * source.across, source.down));
#pragma GCC unroll 6
    for (int y = 0; y < to; ++y) {
      half[y].at[x] = column.at[y];
    }
  }
#pragma GCC unroll 6
  for (int y = 0; y < to; ++y) {
    store_line(transform(half[y]), result.data + y * result.down, result.across);
  }
}

template <class T>
Square<T> points_at(const Matrices& matrices, std::int64_t offset) {
  return {matrices.data + offset, input_side * matrices.point_stride, matrices.point_stride};
}

/// One tile's pixels in the images. If they overhang an edge, or the channels end inside a vector,
/// they pass through a whole square on the stack.
template <int side, class T>
class Footprint {
 public:
  Footprint(const Images<T>& images, Corner corner)
      : images_(images),
        top_(corner.y - images.top),
        left_(corner.x - images.left),
        origin_(corner.sample * images.sample_stride + top_ * images.line_stride +
                left_ * images.pixel_stride),
        inside_(top_ >= 0 && top_ + side <= images.height && left_ >= 0 &&
                left_ + side <= images.width) {}

  /// Transforms the vector of the `count` channels from `channel` on.
  HWY_INLINE void read(std::int64_t channel, std::int64_t count, Square<float> result) {
    const bool direct = inside_ && count >= lanes;
    if (!direct) {
      if (!std::exchange(cleared_, true)) {
#pragma GCC unroll 36
        for (int i = 0; i < side * side; ++i) {
          whole.store(splat(0.0F), staged_ + i * lanes);
        }
      }
      for_each_pixel(channel, count, [](const auto& part, T* pixel, float* staged) HWY_ATTR {
        whole.store(part.load(pixel), staged);
      });
    }
    transform_square<side, input_side>(square(direct, channel), result);
  }

  /// Restores that vector from `sums`.
  HWY_INLINE void write(std::int64_t channel, std::int64_t count, Square<const float> sums) {
    const bool direct = inside_ && count >= lanes;
    transform_square<input_side, side>(sums, square(direct, channel));
    if (!direct) {
      for_each_pixel(channel, count, [](const auto& part, T* pixel, float* staged) HWY_ATTR {
        part.store(whole.load(staged), pixel);
      });
    }
  }

 private:
  HWY_INLINE Square<T> square(bool direct, std::int64_t channel) {
    if (direct) {
      return {images_.data + origin_ + channel, images_.line_stride, images_.pixel_stride};
    }
    return {staged_, side * lanes, lanes};
  }

  template <class Copy>
  HWY_INLINE void for_each_pixel(std::int64_t channel, std::int64_t count, const Copy& copy) {
    const std::int64_t bottom = std::min<std::int64_t>(side, images_.height - top_);
    const std::int64_t right = std::min<std::int64_t>(side, images_.width - left_);
    const std::int64_t pixel_stride = images_.pixel_stride;
    for_each_vector<float>(std::min(count, lanes), [&](std::int64_t, const auto& part) HWY_ATTR {
      for (std::int64_t y = std::max<std::int64_t>(0, -top_); y < bottom; ++y) {
        const std::int64_t line = origin_ + y * images_.line_stride + channel;
        T* const data = images_.data;
        for (std::int64_t x = std::max<std::int64_t>(0, -left_); x < right; ++x) {
          copy(part, data + (line + x * pixel_stride), staged_ + (y * side + x) * lanes);
        }
      }
    });
  }

  const Images<T>& images_;
  std::int64_t top_;
  std::int64_t left_;
  std::int64_t origin_;
  bool inside_;
  bool cleared_ = false;
  HWY_ALIGN float staged_[side * side * lanes];
};

template <int side>
void transform_tiles(const Images<const float>& images, const Selection& selection,
                     const Matrices& result) {
  const Range channels = selection.channels;
  for (std::int64_t row = 0; row < selection.tiles.count; ++row) {
    Footprint<side, const float> tile(images, selection.tiling[selection.tiles.first + row]);
    std::int64_t block = row * result.width;
    for (std::int64_t i = 0; i < channels.count; block += result.block_stride()) {
      for (std::int64_t j = 0; j < result.width && i < channels.count; j += lanes, i += lanes) {
        tile.read(channels.first + i, channels.count - i, points_at<float>(result, block + j));
      }
    }
  }
}

void restore_outputs(const Matrices& sums, const Selection& selection,
                     const Images<float>& images) {
  const Range channels = selection.channels;
  for (std::int64_t row = 0; row < selection.tiles.count; ++row) {
    Footprint<output_side, float> tile(images, selection.tiling[selection.tiles.first + row]);
    for (std::int64_t i = 0; i < channels.count; i += lanes) {
      tile.write(channels.first + i, channels.count - i,
                 points_at<const float>(sums, row * sums.width + i));
    }
  }
}

void transform_filters(const Filters<const float>& filters, const Matrices& result) {
  for (std::int64_t row = 0; row < filters.count; ++row) {
    for (std::int64_t i = 0; i < filters.columns; i += lanes) {
      transform_square<filter_side, input_side>(
          {filters.from(i) + row * filter_size, filter_side * lanes, lanes},
          points_at<float>(result, row * result.width + i));
    }
  }
}

void restore_filters(const Matrices& sums, const Filters<float>& filters) {
  for (std::int64_t row = 0; row < filters.count; ++row) {
    for (std::int64_t i = 0; i < filters.columns; i += lanes) {
      transform_square<input_side, filter_side>(
          points_at<const float>(sums, row * sums.width + i),
          {filters.from(i) + row * filter_size, filter_side * lanes, lanes});
    }
  }
}

const Transforms* transform_table() {
  static constexpr Transforms table = {transform_tiles<input_side>, transform_tiles<output_side>,
                                       transform_filters, restore_outputs, restore_filters};
  return &table;
}

}  // namespace
}  // namespace glueball::kernels::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::winograd {

HWY_EXPORT(transform_table);

const Transforms& transforms() { return *HWY_DYNAMIC_DISPATCH(transform_table)(); }

}  // namespace glueball::kernels::winograd
#endif
