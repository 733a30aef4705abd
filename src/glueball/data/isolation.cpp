#include "glueball/data/isolation.h"

#include <limits>

#include "glueball/kernels/random.h"

namespace glueball::data {
namespace {

/// A step of SplitMix64: a bijection in which each bit changes half of the result's.
std::uint64_t mix(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

std::uint64_t scramble(std::uint64_t seed, std::span<const std::int64_t> words) {
  std::uint64_t hash = mix(seed);
  for (const std::int64_t word : words) {
    hash = mix(hash ^ static_cast<std::uint64_t>(word));
  }
  return hash;
}

std::uint64_t stream_seed(std::uint64_t seed, Purpose purpose,
                          std::initializer_list<std::int64_t> place) {
  return scramble(mix(seed) ^ static_cast<std::uint64_t>(purpose), place);
}

// The inside-out Fisher-Yates shuffle, in the array of its own draws. `std::shuffle` differs
// between standard libraries.
std::vector<std::int64_t> shuffled_indices(std::int64_t count, std::uint64_t seed) {
  std::vector<std::int64_t> order(count);
  kernels::fill_integers({.seed = seed, .draw = 0}, 0, std::numeric_limits<std::int64_t>::max(),
                         count, order.data());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t other = order[i] % (i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}

}  // namespace glueball::data
