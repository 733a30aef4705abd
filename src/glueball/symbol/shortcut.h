#pragma once

#include <mutex>
#include <optional>

#include "glueball/hybrid/replay.h"
#include "glueball/symbol/interpreter.h"

namespace glueball::symbol {

/// Takes a graph's calls straight to their plan, once the layouts of its inputs and parameters
/// repeat. A graph that draws, updates, reads a value or calls a user's code has no such plan.
///
/// Threads may share one. While one of them uses it, it does nothing for the others.
class Shortcut {
 public:
  /// Whether this thread predicts in a hybrid region, and nothing watches its single operators.
  static bool is_open();

  /// The graph's outputs, if there is a plan for these layouts.
  std::optional<Tensors> run(std::span<const Tensor> inputs, std::span<const Parameter> parameters);
  /// Notes that `interpreter` has just run on `bindings`, which passed all checks.
  void note(const Interpreter& interpreter, const Bindings& bindings);

 private:
  std::mutex mutex_;
  /// Those of the last call's inputs and then of its parameters.
  std::vector<engine::Layout> layouts_;
  std::int64_t repeats_ = 0;
  std::unique_ptr<hybrid::Replay> replay_;
};

}  // namespace glueball::symbol
