#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "glueball/hybrid/replay.h"
#include "glueball/params/parameter.h"

namespace glueball::nn {

/// Takes a block's calls straight to their plan, once the layouts of its inputs and parameters
/// repeat. A block that draws, updates, reads a value or calls a user's code has no such plan.
///
/// Threads may share one. While one of them uses it, it does nothing for the others.
class Shortcut {
 public:
  /// From a block's inputs to its outputs.
  using Forward = FunctionRef<Tensors(std::span<const Tensor>)>;

  /// Whether this thread predicts in a hybrid region, and nothing watches its single operators.
  static bool is_open();

  /// The block's outputs, if there is a plan for these layouts.
  std::optional<Tensors> run(std::span<const Tensor> inputs, std::span<const Parameter> parameters);
  /// Notes that `forward` has just run on these, which passed all checks.
  void note(std::span<const Tensor> inputs, std::span<const Parameter> parameters, Forward forward);

 private:
  std::mutex mutex_;
  /// The layouts of the inputs and then of the parameters that were last recorded.
  std::vector<engine::Layout> layouts_;
  /// Their plan, if they have one, and the calls that it has served.
  std::unique_ptr<hybrid::Replay> replay_;
  std::int64_t served_ = 0;
  /// The layouts of the last call that went the long way, and how often they came again in a row.
  std::vector<engine::Layout> candidate_;
  std::int64_t repeats_ = 0;
  /// The recordings since a plan last paid for itself. Each doubles the repeats that the next
  /// needs.
  int unpaid_ = 0;
};

}  // namespace glueball::nn
