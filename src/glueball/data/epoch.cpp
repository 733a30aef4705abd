#include "glueball/data/epoch.h"

#include <algorithm>
#include <numeric>

#include "glueball/base/fail.h"
#include "glueball/data/isolation.h"
#include "glueball/data/samples.h"

namespace glueball::data {
namespace {

using Indices = std::vector<std::int64_t>;

std::uint64_t order_seed(std::int64_t number, const LoaderOptions& options) {
  return stream_seed(options.seed, Purpose::order, {number});
}

Indices order_of(std::int64_t number, std::int64_t size, const LoaderOptions& options) {
  if (options.sampler) {
    const Isolation isolation(order_seed(number, options));
    Indices order = options.sampler(number);
    check_indices("DataLoader's sampler", order, size);
    return order;
  }
  if (options.shuffle) {
    return shuffled_indices(size, order_seed(number, options));
  }
  Indices order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Puts what earlier epochs left over in front of `order`. That follows from the epoch's number, so
/// a checkpoint need not hold it.
void prepend_leftovers(Indices& order, std::int64_t number, const LoaderOptions& options) {
  const std::int64_t size = std::ssize(order);
  auto missing =
      static_cast<std::int64_t>(static_cast<__int128>(number) * size % options.batch_size);
  if (missing < options.batch_size - size) {
    return;  // Even with them, there is no whole batch.
  }
  while (missing > 0) {
    const Indices earlier = order_of(--number, size, options);
    const std::int64_t count = std::min(missing, size);
    order.insert(order.begin(), earlier.end() - count, earlier.end());
    missing -= count;
  }
}

Epoch from_batch_sampler(std::int64_t number, std::int64_t size, const LoaderOptions& options) {
  const Isolation isolation(order_seed(number, options));
  Epoch epoch = {.number = number};
  for (const Indices& batch : options.batch_sampler(number)) {
    if (batch.empty()) {
      fail("DataLoader's batch_sampler: batch {} of epoch {} is empty", epoch.batches(), number);
    }
    check_indices("DataLoader's batch_sampler", batch, size);
    epoch.indices.insert(epoch.indices.end(), batch.begin(), batch.end());
    epoch.bounds.push_back(std::ssize(epoch.indices));
  }
  return epoch;
}

}  // namespace

std::uint64_t Epoch::fingerprint() const { return scramble(scramble(0, indices), bounds); }

Epoch plan_epoch(std::int64_t number, std::int64_t size, const LoaderOptions& options) {
  if (options.batch_sampler) {
    return from_batch_sampler(number, size, options);
  }
  Epoch epoch = {.number = number, .indices = order_of(number, size, options)};
  if (options.last_batch == LastBatch::rollover) {
    prepend_leftovers(epoch.indices, number, options);
  }
  std::int64_t left = std::ssize(epoch.indices);
  while (left >= (options.last_batch == LastBatch::keep ? 1 : options.batch_size)) {
    const std::int64_t count = std::min(left, options.batch_size);
    epoch.bounds.push_back(epoch.bounds.back() + count);
    left -= count;
  }
  return epoch;
}

}  // namespace glueball::data
