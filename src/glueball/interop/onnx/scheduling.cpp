#include "glueball/interop/onnx/scheduling.h"

#include "glueball/base/error.h"
#include "glueball/engine/pretence.h"
#include "glueball/engine/thread_state.h"
#include "glueball/interop/onnx/size_arithmetic.h"
#include "glueball/symbol/dry_run.h"
#include "glueball/symbol/on_demand.h"

namespace glueball::onnx {
namespace {

using engine::layout_of;
using engine::thread_state;

/// Beyond this many elements, fusing integer arithmetic gains more than a cut would cost.
constexpr std::int64_t most_indices = 1 << 16;

/// A fold may give this many bytes, and so many more for each of its operands' bytes, which is
/// enough to dequantise weights.
constexpr std::int64_t free_bytes = 1 << 16;
constexpr std::int64_t most_growth = 4;

bool holds_indices(const engine::Layout& layout) {
  const DType dtype = layout.dtype;
  return (dtype == DType::int64 || dtype == DType::int32 || dtype == DType::boolean) &&
         layout.count() <= most_indices;
}

class Scheduled final : public symbol::OnDemand {
 public:
  Scheduled(std::shared_ptr<const Operation> operation, bool from_shapes)
      : operation_(std::move(operation)), from_shapes_(from_shapes) {}

  std::string_view name() const override { return operation_->name(); }
  std::string settings() const override { return operation_->settings(); }

  engine::Results run(const symbol::Invocation& invocation) const override {
    if (from_shapes_ && thread_state.tracer != nullptr) {
      if (std::optional<engine::Results> results = run_on_sizes(*operation_, invocation)) {
        return *results;
      }
    }
    engine::Recorder*& recorder = thread_state.recorder;
    const engine::Override when(
        recorder, recorder != nullptr && runs_at_once(invocation) ? nullptr : recorder);
    return operation_->run(invocation);
  }

 private:
  bool runs_at_once(const symbol::Invocation& invocation) const {
    const auto is_at_hand = [&](const Tensor* operand) {
      return !operand->defined() || (operand->value()->storage->pending == nullptr &&
                                     (from_shapes_ || holds_indices(layout_of(*operand))));
    };
    return !engine::dry_running && std::ranges::all_of(invocation.operands, is_at_hand);
  }

  std::shared_ptr<const Operation> operation_;
  bool from_shapes_;
};

}  // namespace

std::optional<engine::Results> fold(const symbol::Operation& operation, const Tensors& constants,
                                    int output_count) try {
  std::vector<const Tensor*> operands;
  std::int64_t bytes_left = free_bytes;
  for (const Tensor& constant : constants) {
    operands.push_back(&constant);
    bytes_left += constant.defined() ? most_growth * layout_of(constant).bytes() : 0;
  }
  const std::vector<const Parameter*> no_slots(operands.size());
  engine::Results results;
  const auto run = [&] { results = operation.run({operands, no_slots, output_count}); };
  if (!symbol::dry_run(run) || std::ssize(results) < output_count) {
    return std::nullopt;
  }
  for (const Tensor& result : results) {
    bytes_left -= result.defined() ? layout_of(result).bytes() : 0;
  }
  if (bytes_left < 0) {
    return std::nullopt;
  }
  run();
  return results;
} catch (const Error&) {
  return std::nullopt;
}

std::shared_ptr<const symbol::Operation> scheduled(
    std::shared_ptr<const symbol::Operation> operation, bool from_shapes) {
  return std::make_shared<Scheduled>(std::move(operation), from_shapes);
}

}  // namespace glueball::onnx
