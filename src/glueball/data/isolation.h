#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "glueball/engine/thread_state.h"
#include "glueball/ops/private_draws.h"

// What keeps loading apart from the program that asks for the batches.

namespace glueball::data {

/// What a stream of draws is for. Each purpose has streams of its own.
enum class Purpose : std::uint8_t { order, sample, batch, split };

/// A hash of `words` under `seed`. It decides batches and stands in checkpoints, so it is for good.
std::uint64_t scramble(std::uint64_t seed, std::span<const std::int64_t> words);

/// The seed of the stream that `seed` has for `purpose` at `place`, such as an epoch and a sample.
std::uint64_t stream_seed(std::uint64_t seed, Purpose purpose,
                          std::initializer_list<std::int64_t> place = {});

/// 0 to `count - 1`, in an order that depends on `seed` alone.
std::vector<std::int64_t> shuffled_indices(std::int64_t count, std::uint64_t seed);

/// While one lives, this thread is as a new one is, with no tape, region or trace, and its draws
/// come from `seed`. So the caller's thread makes the same batch as a worker would.
class Isolation {
 public:
  explicit Isolation(std::uint64_t seed)
      : state_(engine::thread_state, {}), draws_(random::Generator::State{.seed = seed}) {}

 private:
  engine::Override<engine::ThreadState> state_;
  random::PrivateDraws draws_;
};

}  // namespace glueball::data
