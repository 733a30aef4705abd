#include "glueball/kernels/random.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>

#include "glueball/base/dims.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/random.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/math/exp_log-inl.h"
#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// The constants of Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
constexpr int rounds = 10;
constexpr std::array<std::uint32_t, 2> multipliers = {0xD2511F53, 0xCD9E8D57};
constexpr std::array<std::uint32_t, 2> key_steps = {0x9E3779B9, 0xBB67AE85};

constexpr std::int64_t block_bytes = 16;

// The stream is made in tiles that stay in L1 while they become numbers.
constexpr std::int64_t tile_bytes = 4096;

// The least of the stream that is worth handing to another thread.
constexpr std::int64_t grain_bytes = 8 * tile_bytes;

// Each lane is a block's word in its low half, which is all that the widening product reads.
using Words = VectorOf<std::uint64_t>;
using Blocks = std::array<Words, 4>;

HWY_INLINE Words multiply_words(Words a, std::uint32_t b) {
  return hn::MulEven(hn::BitCast(hn::ScalableTag<std::uint32_t>(), a), splat(b));
}

HWY_INLINE Words join_words(Words low, Words high) {
  return hn::Or(hn::And(low, splat<std::uint64_t>(0xFFFFFFFF)), hn::ShiftLeft<32>(high));
}

HWY_INLINE Blocks philox_round(const Blocks& x, Words key0, Words key1) {
  const Words first = multiply_words(x[0], multipliers[0]);
  const Words second = multiply_words(x[2], multipliers[1]);
  return {hn::Xor(hn::ShiftRight<32>(second), hn::Xor(x[1], key0)), second,
          hn::Xor(hn::ShiftRight<32>(first), hn::Xor(x[3], key1)), first};
}

// Writes the stream from block `first` on: at least `count` blocks, and at most a tile.
void generate(RandomKey key, std::int64_t first, std::int64_t count, void* tile) {
  // Independent chains hide the latency of the products.
  constexpr int chains = 2;
  constexpr std::int64_t lanes = lanes_of<std::uint64_t>;
  const hn::ScalableTag<std::uint64_t> d;
  std::array<std::array<Words, 2>, rounds> keys;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    keys[round] = {splat(key.seed + round * key_steps[0]),
                   splat((key.seed >> 32) + round * key_steps[1])};
  }
  Words counter = hn::Iota(d, first);
  for (std::int64_t block = 0; block < count; block += chains * lanes) {
    std::array<Blocks, chains> x;
    HWY_UNROLL(2)
    for (Blocks& chain : x) {
      chain = {counter, hn::ShiftRight<32>(counter), splat(key.draw), splat(key.draw >> 32)};
      counter = hn::Add(counter, splat<std::uint64_t>(lanes));
    }
    HWY_UNROLL(10)
    for (int round = 0; round < rounds; ++round) {
      HWY_UNROLL(2)
      for (Blocks& chain : x) {
        chain = philox_round(chain, keys[round][0], keys[round][1]);
      }
    }
    HWY_UNROLL(2)
    for (int c = 0; c < chains; ++c) {
      hn::StoreInterleaved2(join_words(x[c][0], x[c][1]), join_words(x[c][2], x[c][3]), d,
                            elements<std::uint64_t>(tile) + 2 * (block + c * lanes));
    }
  }
}

// Calls `use(tile, first, count)` in parallel for elements that take `bytes` of the stream each.
// The tile holds whole pairs of vectors.
void for_each_tile(RandomKey key, std::int64_t count, std::int64_t bytes,
                   FunctionRef<void(void*, std::int64_t, std::int64_t)> use) {
  const std::int64_t per_tile = tile_bytes / bytes;
  parallel_ranges(count, grain_bytes / bytes, [&](std::int64_t first, std::int64_t last) {
    HWY_ALIGN std::array<std::uint64_t, tile_bytes / sizeof(std::uint64_t)> tile;
    for (; first < last; first += per_tile) {
      const std::int64_t taken = std::min(per_tile, last - first);
      generate(key, first * bytes / block_bytes, ceil_div(taken * bytes, block_bytes), tile.data());
      use(tile.data(), first, taken);
    }
  });
}

// The top bits of each lane as a multiple of 2^-24 or 2^-53 in `[0, 1)`.
template <class T>
HWY_INLINE VectorOf<T> to_unit_interval(VectorOf<T> bits) {
  constexpr int digits = std::numeric_limits<T>::digits;
  const hn::ScalableTag<T> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const auto top = hn::ShiftRight<8 * sizeof(T) - digits>(hn::BitCast(words, bits));
  return hn::Mul(hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<decltype(d)>(), top)),
                 splat(std::numeric_limits<T>::epsilon() / 2));
}

template <class T>
void make_uniform(const T* tile, std::int64_t count, T* out) {
  for_each_vector<T>(count, [=](std::int64_t i, auto part) HWY_ATTR {
    part.store(to_unit_interval<T>(WholeVector<T>().load(tile + i)), out + i);
  });
}

template <class T>
struct Point {
  VectorOf<T> x;
  VectorOf<T> y;
};

// The point of the unit circle after `turns` of `[0, 1)`. Quarter turns come off exactly, so this
// costs a fraction of a general sine and cosine.
template <class T>
HWY_INLINE Point<T> on_circle(VectorOf<T> turns) {
  using Series = Coefficients<double>;
  const hn::ScalableTag<T> d;
  const auto quarters = hn::Round(turns * splat<T>(4));
  const auto angle = (turns * splat<T>(4) - quarters) * splat(std::numbers::pi_v<T> / 2);
  const auto square = angle * angle;
  const auto sine = hn::MulAdd(angle * square, polynomial(d, square, Series::sin), angle);
  const auto fall = hn::MulAdd(square, polynomial(d, square, Series::cos), splat<T>(-0.5));
  const auto cosine = hn::MulAdd(square, fall, splat<T>(1));
  // The cosine and sine of the whole quarters are each -1, 0 or 1.
  const auto along = hn::Abs(quarters - splat<T>(2)) - splat<T>(1);
  const auto across = hn::Abs(hn::Abs(quarters - splat<T>(1)) - splat<T>(2)) - splat<T>(1);
  return {cosine * along - sine * across, sine * along + cosine * across};
}

template <class T>
void make_normal(T* tile, std::int64_t count, T* out) {
  const hn::ScalableTag<T> d;
  for (std::int64_t i = 0; i < count; i += 2 * lanes_of<T>) {
    VectorOf<T> even;
    VectorOf<T> odd;
    hn::LoadInterleaved2(d, tile + i, even, odd);
    const auto positive = hn::Sub(splat<T>(1), to_unit_interval<T>(even));
    const auto radius = hn::Sqrt(hn::Mul(splat<T>(-2), log(d, positive)));
    const Point<T> point = on_circle<T>(to_unit_interval<T>(odd));
    hn::StoreInterleaved2(hn::Mul(radius, point.x), hn::Mul(radius, point.y), d, tile + i);
  }
  std::copy_n(tile, count, out);
}

// A patch has a cache line of channels, and as many pixels as keep it in L1.
constexpr std::int64_t patch_channels = 16;
constexpr std::int64_t patch_pixels = 256;

// Writes `channels` runs of `pixels` elements, which start at element `first` of the stream and
// lie a plane apart, to as many columns of `out`.
void fill_patch(RandomKey key, const Planes& planes, std::int64_t first, std::int64_t channels,
                std::int64_t pixels, float* out) {
  constexpr std::int64_t per_block = block_bytes / sizeof(float);
  HWY_ALIGN std::array<float, tile_bytes / sizeof(float)> tile;
  HWY_ALIGN std::array<std::array<float, patch_pixels>, patch_channels> patch;
  for (std::int64_t channel = 0; channel < channels; ++channel, first += planes.pixels) {
    const std::int64_t skipped = first % per_block;
    generate(key, first / per_block, ceil_div(skipped + pixels, per_block), tile.data());
    make_uniform(tile.data() + skipped, pixels, patch[channel].data());
  }
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel, out += planes.channels) {
    HWY_UNROLL(16)
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      out[channel] = patch[channel][pixel];
    }
  }
}

}  // namespace

void fill_uniform_channels_last(RandomKey key, const Planes& planes, float* out) {
  const std::int64_t bands = ceil_div(planes.pixels, patch_pixels);
  const std::int64_t band_elements = std::min(planes.pixels, patch_pixels) * planes.channels;
  const auto fill_bands = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t band = first; band < last; ++band) {
      const std::int64_t sample = band / bands * planes.channels * planes.pixels;
      const std::int64_t pixel = band % bands * patch_pixels;
      for (std::int64_t channel = 0; channel < planes.channels; channel += patch_channels) {
        fill_patch(key, planes, sample + channel * planes.pixels + pixel,
                   std::min(patch_channels, planes.channels - channel),
                   std::min(patch_pixels, planes.pixels - pixel),
                   out + sample + pixel * planes.channels + channel);
      }
    }
  };
  parallel_ranges(planes.batch * bands, grain_bytes / (band_elements * sizeof(float) + 1) + 1,
                  fill_bands);
}

void fill_floats(RandomKey key, DType dtype, bool normal, std::int64_t count, void* out) {
  visit_float(dtype, [&]<class T>(T) {
    for_each_tile(key, count, sizeof(T), [&](void* tile, std::int64_t first, std::int64_t taken) {
      if (normal) {
        make_normal(elements<T>(tile), taken, elements<T>(out) + first);
      } else {
        make_uniform(elements<T>(tile), taken, elements<T>(out) + first);
      }
    });
  });
}

void fill_integers(RandomKey key, std::int64_t low, std::int64_t high, std::int64_t count,
                   std::int64_t* out) {
  const auto start = static_cast<std::uint64_t>(low);
  const __uint128_t range = static_cast<std::uint64_t>(high) - start;
  for_each_tile(key, count, block_bytes, [=](void* tile, std::int64_t first, std::int64_t taken) {
    const std::uint64_t* words = elements<std::uint64_t>(tile);
    for (std::int64_t i = 0; i < taken; ++i) {
      // The block is a fraction of 128 bits, and this is the whole part of its product.
      const __uint128_t scaled = range * words[2 * i + 1] + (range * words[2 * i] >> 64);
      out[first + i] = static_cast<std::int64_t>(start + static_cast<std::uint64_t>(scaled >> 64));
    }
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(fill_floats);
HWY_EXPORT(fill_uniform_channels_last);
HWY_EXPORT(fill_integers);

void fill_uniform(RandomKey key, DType dtype, std::int64_t count, void* out) {
  HWY_DYNAMIC_DISPATCH(fill_floats)(key, dtype, /*normal=*/false, count, out);
}

void fill_uniform_channels_last(RandomKey key, const Planes& planes, float* out) {
  HWY_DYNAMIC_DISPATCH(fill_uniform_channels_last)(key, planes, out);
}

void fill_normal(RandomKey key, DType dtype, std::int64_t count, void* out) {
  HWY_DYNAMIC_DISPATCH(fill_floats)(key, dtype, /*normal=*/true, count, out);
}

void fill_integers(RandomKey key, std::int64_t low, std::int64_t high, std::int64_t count,
                   std::int64_t* out) {
  HWY_DYNAMIC_DISPATCH(fill_integers)(key, low, high, count, out);
}

}  // namespace glueball::kernels
#endif
