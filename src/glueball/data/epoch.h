#pragma once

#include "glueball/data/loader.h"

namespace glueball::data {

/// Which samples make up each batch of one epoch, over all ranks.
struct Epoch {
  std::int64_t number = 0;
  /// The dataset's indices, in the order of use. A position in this is a sample's place.
  std::vector<std::int64_t> indices;
  /// The place where each batch starts, and where the last one stops.
  std::vector<std::int64_t> bounds = {0};

  std::int64_t batches() const { return std::ssize(bounds) - 1; }
  /// A hash of the batches, by which a checkpoint knows them again.
  std::uint64_t fingerprint() const;
};

/// The epoch `number` of a dataset of `size` samples.
Epoch plan_epoch(std::int64_t number, std::int64_t size, const LoaderOptions& options);

}  // namespace glueball::data
