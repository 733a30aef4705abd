#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "glueball/hybrid/recording.h"

namespace glueball::hybrid {

/// The plan of a function that only computes, which runs without calling the function again.
///
/// The function is recorded on stand-ins that have layouts and no elements. Nothing that it did can
/// then depend on a value, so the plan serves all tensors with those layouts. Checks of indices
/// become steps of the plan.
class Replay {
 public:
  /// From stand-ins for the sources to the outputs.
  using Function = FunctionRef<Tensors(const Tensors&)>;

  /// Records `function` for sources of these layouts. It gives null if that reads an element, calls
  /// `refuse`, is too long for one graph, or returns a tensor that it did not compute.
  static std::unique_ptr<Replay> record(std::span<const engine::Layout> layouts, Function function);
  /// Abandons this thread's `record`, if there is one. Call it before any side effect.
  static void refuse();

  /// Whether the SIMD target is still the one that the plan was made for.
  bool is_current() const;
  /// The outputs for `sources`, which have the recorded layouts and are not pending. There are
  /// none if an index is out of range, which is for the function itself to report. Only one thread
  /// may call it at a time.
  std::optional<Tensors> run(std::span<const Tensor> sources);

 private:
  class Capture;

  /// A source that the plan reads, and where its buffer's offsets count from.
  struct Source {
    std::size_t index;
    std::size_t buffer;
    std::int64_t origin;
  };

  Replay(Recording& recording, std::span<const Ref<engine::Storage>> sources, const Tensors& held,
         std::size_t output_count);

  void unbind();

  const Plan plan_;
  const int target_generation_;
  /// A second reference to each constant, or the plan could take its memory for a result.
  const std::vector<Binding> recorded_;
  std::vector<Binding> bindings_;
  std::vector<Source> sources_;
  /// The outputs, and then the checked indices, so that no check is dropped as dead code.
  std::vector<Use> held_;
  const std::size_t output_count_;
};

}  // namespace glueball::hybrid
