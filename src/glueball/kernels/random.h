#pragma once

#include <cstdint>

#include "glueball/base/dtype.h"

namespace glueball::kernels {

/// Names one endless stream of bits. Its 128-bit block `i` is Philox4x32-10 of the counter
/// `(i, draw)` under the key `seed`, with the low word of each first.
struct RandomKey {
  std::uint64_t seed;
  std::uint64_t draw;
};

/// Fills a float32 or float64 array uniformly from `[0, 1)`. Element `i` is made of the top 24 or
/// 53 bits of the stream's `i`th word of that width.
void fill_uniform(RandomKey key, DType dtype, std::int64_t count, void* out);

/// The extents of a `(batch, channels, pixels)` array.
struct Planes {
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t pixels;
};

/// The float32 array that `fill_uniform` gives, stored as `(batch, pixels, channels)`.
void fill_uniform_channels_last(RandomKey key, const Planes& planes, float* out);

/// Fills a float32 or float64 array with standard normal numbers, each pair being the Box-Muller
/// transform of the same pair of `fill_uniform`.
void fill_normal(RandomKey key, DType dtype, std::int64_t count, void* out);

/// Fills `out` uniformly from `[low, high)`, which is not empty. Each element takes a whole block,
/// which leaves a bias below 2^-64.
void fill_integers(RandomKey key, std::int64_t low, std::int64_t high, std::int64_t count,
                   std::int64_t* out);

}  // namespace glueball::kernels
