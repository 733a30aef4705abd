#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "glueball/fit/evaluate.h"

// What training and evaluation both do with a loader and its batches.

namespace glueball::fitting {

/// What a model made of one rank's batch. With no samples, only the counts are set.
struct Outcome {
  std::int64_t samples = 0;
  std::int64_t skipped = 0;
  Tree label;
  Tree prediction;
  /// One for each sample. It is undefined if there is no loss.
  Tensor losses;
};

/// Raises in the name of `who` unless `loader` gives just this rank's share of each batch.
void check_sharding(std::string_view who, const data::DataLoader& loader,
                    const distributed::Group& group);

/// `pass.next()`, with calls of `poll`, if there is one, while that has to wait.
std::optional<Tree> next_batch(data::Pass& pass, const std::function<void()>& poll);

/// Runs the model and the loss on the latest `batch` of `pass`, in the caller's autograd mode.
Outcome run_batch(nn::Block& model, LossFunction loss, const Tree& batch, const data::Pass& pass,
                  const std::optional<std::string>& label_key);

/// `evaluate`, which gives up with no result once `gives_up` says so after a batch.
std::optional<Figures> evaluate_unless(FunctionRef<bool()> gives_up, nn::Block& model,
                                       LossFunction loss, data::DataLoader& batches,
                                       const EvaluateOptions& options);

}  // namespace glueball::fitting
