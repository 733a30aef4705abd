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
  /// Those of the last call's inputs and then of its parameters.
  std::vector<engine::Layout> layouts_;
  std::int64_t repeats_ = 0;
  std::unique_ptr<hybrid::Replay> replay_;
};

}  // namespace glueball::nn
