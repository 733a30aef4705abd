#include "glueball/kernels/winograd/transforms.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/winograd/transforms.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/highway.h>

#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

using namespace winograd;

using Vector = VectorOf<float>;
constexpr std::int64_t lanes = lanes_of<float>;
constexpr WholeVector<float> whole;

/// One line of a tile. Each lane is a channel.
template <int size>
struct Line {
  Vector at[size];
};
using Points = Line<input_side>;

// Polynomials are evaluated at 0, a, -a, b, -b and infinity. The textbook's 1 and 2 lose twice
// as much to rounding as these, whose powers are still exact.
constexpr float a = 0.625F;
constexpr float b = 1.5F;

/// `factor * x + y`.
HWY_INLINE Vector mul_add(float factor, Vector x, Vector y) {
  return hn::MulAdd(splat(factor), x, y);
}

/// The values at `p` and `-p` of a polynomial whose even terms come to `even`, and odd to `p *
/// odd`.
HWY_INLINE void join(Vector even, float p, Vector odd, Vector* pair) {
  pair[0] = hn::MulAdd(splat(p), odd, even);
  pair[1] = hn::NegMulAdd(splat(p), odd, even);
}

/// The values at the six points of the polynomial with these coefficients: the matrices G and A.
template <int size>
HWY_INLINE Points evaluate(const Line<size>& line) {
  const Vector* c = line.at;
  Points values;
  values.at[0] = c[0];
  if constexpr (size == filter_side) {
    join(mul_add(a * a, c[2], c[0]), a, c[1], values.at + 1);
    join(mul_add(b * b, c[2], c[0]), b, c[1], values.at + 3);
  } else {
    join(mul_add(a * a, c[2], c[0]), a, mul_add(a * a, c[3], c[1]), values.at + 1);
    join(mul_add(b * b, c[2], c[0]), b, mul_add(b * b, c[3], c[1]), values.at + 3);
  }
  values.at[5] = c[size - 1];
  return values;
}

/// The transpose of `evaluate`.
template <int size>
HWY_INLINE Line<size> collect(const Points& values) {
  const Vector* v = values.at;
  const Vector even_a = hn::Add(v[1], v[2]);
  const Vector odd_a = hn::Sub(v[1], v[2]);
  const Vector even_b = hn::Add(v[3], v[4]);
  const Vector odd_b = hn::Sub(v[3], v[4]);
  Line<size> line;
  line.at[0] = hn::Add(hn::Add(v[0], even_b), even_a);
  line.at[1] = mul_add(a, odd_a, hn::Mul(splat(b), odd_b));
  if constexpr (size == filter_side) {
    line.at[2] = mul_add(a * a, even_a, mul_add(b * b, even_b, v[5]));
  } else {
    line.at[2] = mul_add(a * a, even_a, hn::Mul(splat(b * b), even_b));
    line.at[3] = mul_add(a * a * a, odd_a, mul_add(b * b * b, odd_b, v[5]));
  }
  return line;
}

/// The inputs' products with the Lagrange polynomials of `p` and `-p`; `q` is the other pair's.
HWY_INLINE void interpolate_pair(const Vector* d, float p, float q, Vector* pair) {
  const float scale = 1 / (2 * p * p * (p * p - q * q));
  const Vector even = hn::Mul(splat(scale), mul_add(-q * q, d[2], d[4]));
  join(even, scale * p, mul_add(-q * q, d[1], d[3]), pair);
}

/// The transpose of interpolation: the matrix B^T. All divisors are here, which leaves the
/// transform of the weights, the one most often repeated, with the fewest operations.
HWY_INLINE Points interpolate(const Points& inputs) {
  constexpr float sum = a * a + b * b;
  constexpr float product = a * a * b * b;
  const Vector* d = inputs.at;
  Points values;
  values.at[0] = mul_add(1 / product, mul_add(-sum, d[2], d[4]), d[0]);
  interpolate_pair(d, a, b, values.at + 1);
  interpolate_pair(d, b, a, values.at + 3);
  values.at[5] = mul_add(product, d[1], mul_add(-sum, d[3], d[5]));
  return values;
}

template <int size>
HWY_INLINE Line<size> load_line(const float* from, std::int64_t stride) {
  Line<size> line;
#pragma GCC unroll 6
  for (int i = 0; i < size; ++i) {
    line.at[i] = whole.load(from + i * stride);
  }
  return line;
}

template <int size>
HWY_INLINE void store_line(const Line<size>& line, float* to, std::int64_t stride) {
#pragma GCC unroll 6
  for (int i = 0; i < size; ++i) {
    whole.store(line.at[i], to + i * stride);
  }
}

/// A square of vectors in memory.
template <class T>
struct Square {
  T* data;
  std::int64_t down;
  std::int64_t across;
};

/// Takes a square of side `from` to one of side `to`: down the columns, then along the lines.
template <int from, int to>
HWY_NOINLINE void transform_square(Square<const float> source, Square<float> result) {
  const auto transform = [](const Line<from>& line) HWY_ATTR {
    if constexpr (from == to) {
      return interpolate(line);
    } else if constexpr (from < to) {
      return evaluate(line);
    } else {
      return collect<to>(line);
    }
  };
  HWY_ALIGN float half[to * from * lanes];
  for (int x = 0; x < from; ++x) {
    store_line(transform(load_line<from>(source.data + x * source.across, source.down)),
               half + x * lanes, from * lanes);
  }
  for (int y = 0; y < to; ++y) {
    store_line(transform(load_line<from>(half + y * from * lanes, lanes)),
               result.data + y * result.down, result.across);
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
    if (inside_ && count >= lanes) {
      transform_square<side, input_side>(in_place<const float>(channel), result);
      return;
    }
    if (!std::exchange(cleared_, true)) {
#pragma GCC unroll 36
      for (int i = 0; i < side * side; ++i) {
        whole.store(splat(0.0F), staged_ + i * lanes);
      }
    }
    for_each_pixel(channel, count, [](const auto& part, T* pixel, float* staged) HWY_ATTR {
      whole.store(part.load(pixel), staged);
    });
    transform_square<side, input_side>({staged_, side * lanes, lanes}, result);
  }

  /// Restores that vector from `sums`.
  HWY_INLINE void write(std::int64_t channel, std::int64_t count, Square<const float> sums) {
    if (inside_ && count >= lanes) {
      transform_square<input_side, side>(sums, in_place<float>(channel));
      return;
    }
    transform_square<input_side, side>(sums, {staged_, side * lanes, lanes});
    for_each_pixel(channel, count, [](const auto& part, T* pixel, float* staged) HWY_ATTR {
      part.store(whole.load(staged), pixel);
    });
  }

 private:
  template <class U>
  Square<U> in_place(std::int64_t channel) const {
    return {images_.data + origin_ + channel, images_.line_stride, images_.pixel_stride};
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

/// Of each column's transform the compiler keeps only the value for `line`.
template <int line>
void transform_filter_line(const Filters<const float>& shared, const Matrices& shared_result) {
  // Copies that the stores cannot alias stay in registers.
  const Filters<const float> filters = shared;
  const Matrices result = shared_result;
  constexpr int taps = filter_side * filter_side;
  const std::int64_t step = filters.flipped ? -filters.pitch : filters.pitch;
  const float* first = filters.data + (filters.flipped ? (taps - 1) * filters.pitch : 0);
  for (std::int64_t row = 0; row < filters.count; ++row) {
    for (std::int64_t i = 0; i < filters.columns; i += lanes) {
      const float* filter = first + row * taps * filters.pitch + i;
      Line<filter_side> half;
#pragma GCC unroll 3
      for (int x = 0; x < filter_side; ++x) {
        half.at[x] =
            evaluate(load_line<filter_side>(filter + x * step, filter_side * step)).at[line];
      }
      store_line(evaluate(half), result.data + row * result.width + i, result.point_stride);
    }
  }
}

void transform_filters(const Filters<const float>& filters, int line, const Matrices& result) {
  static constexpr std::array lines = {transform_filter_line<0>, transform_filter_line<1>,
                                       transform_filter_line<2>, transform_filter_line<3>,
                                       transform_filter_line<4>, transform_filter_line<5>};
  lines[line](filters, result);
}

void restore_filters(const Matrices& sums, const Filters<float>& filters) {
  for (std::int64_t row = 0; row < filters.count; ++row) {
    float* filter = filters.data + row * filter_side * filter_side * filters.pitch;
    for (std::int64_t i = 0; i < filters.columns; i += lanes) {
      transform_square<input_side, filter_side>(
          points_at<const float>(sums, row * sums.width + i),
          {filter + i, filter_side * filters.pitch, filters.pitch});
    }
  }
}

const Transforms* winograd_transforms() {
  static constexpr Transforms table = {transform_tiles<input_side>, transform_tiles<output_side>,
                                       transform_filters, restore_outputs, restore_filters};
  return &table;
}

}  // namespace
}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(winograd_transforms);

const winograd::Transforms& winograd::transforms() {
  return *HWY_DYNAMIC_DISPATCH(winograd_transforms)();
}

}  // namespace glueball::kernels
#endif
