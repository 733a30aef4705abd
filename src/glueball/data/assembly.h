#pragma once

#include <exception>

#include "glueball/data/epoch.h"

namespace glueball::data {

/// One rank's part of a batch, or the reason why there is none.
struct Assembled {
  Tree batch;
  std::int64_t samples = 0;
  std::map<std::int64_t, std::string> skipped;
  /// It exceeds the size of `skipped` if a sampler repeats a bad sample.
  std::int64_t skipped_count = 0;
  std::exception_ptr error;
  std::optional<std::int64_t> failed_sample;
};

/// Reads and joins the samples of `batch`, alike on any thread. Between samples it asks
/// `is_unwanted`, and gives up with nothing if that says so.
std::optional<Assembled> assemble(const Dataset& dataset, const LoaderOptions& options,
                                  const Epoch& epoch, std::int64_t batch,
                                  FunctionRef<bool()> is_unwanted);

}  // namespace glueball::data
