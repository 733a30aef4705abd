#pragma once

#include <span>
#include <string_view>

#include "glueball/engine/attributes.h"
#include "glueball/engine/backward.h"
#include "glueball/engine/value.h"

namespace glueball::engine {

struct Op;

/// One recorded step. The tape is no list but the graph of these, which its tensors keep alive.
class TapeNode : public Pooled {
 public:
  /// Notes the edges and layouts of `operands`.
  explicit TapeNode(std::span<const Tensor* const> operands);
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  virtual ~TapeNode() = default;

  /// What the step was, for errors.
  virtual std::string_view name() const = 0;
  /// Turns the gradients of the outputs into those of the inputs.
  virtual void differentiate(Backward& backward) const = 0;
  /// Drops everything that only `differentiate` needs.
  virtual void free();

  /// Notes the layout of the next output.
  void add_output(const Layout& layout);
  /// The layout of an input, or of an output, which are numbered after the inputs.
  Layout layout(int operand) const;

  RefCount references;
  /// Larger for every later node. A backward pass goes by it, so sums have one order.
  const std::uint64_t sequence;
  /// Whether the step was taken in a hybrid region.
  bool deferred;
  bool freed = false;
  /// How many backward passes are walking the node, or -1 for one that will free it.
  std::atomic<int> walkers = 0;
  /// For a variable's node, the variable's present value. It is only compared.
  std::atomic<const Value*> present = nullptr;
  int output_count = 0;
  /// Empty for inputs that are not on the tape.
  SmallVector<Edge, 2> inputs;
  /// Numbered like `layout`, and null where not saved. Holding a `Value` and not a `Tensor` lets a
  /// node save its own output without a cycle.
  SmallVector<Ref<Value>, 3> saved;

 private:
  friend void release(const TapeNode* node) noexcept;

  void add_layout(const Layout& layout);

  SmallVector<std::int64_t, 15> layouts_;
  SmallVector<std::int32_t, 4> layout_starts_;
  mutable const TapeNode* next_to_delete_ = nullptr;
};

/// Whether a gradient can flow to `tensor`. A variable's earlier values are constants.
inline bool is_on_tape(const Tensor& tensor) {
  if (!tensor.edge().node) {
    return false;
  }
  const Value* present = tensor.edge().node->present.load(std::memory_order_relaxed);
  return present == nullptr || present == tensor.value().get();
}

/// Records an application of `op`, unless no gradient can flow through it, and then returns null.
Ref<TapeNode> record(const Op& op, Words attributes, std::span<const Tensor* const> inputs,
                     std::span<const Ref<Value>> outputs);

}  // namespace glueball::engine
