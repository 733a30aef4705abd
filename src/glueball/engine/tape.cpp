#include "glueball/engine/tape.h"

#include "glueball/base/fail.h"
#include "glueball/engine/op.h"
#include "glueball/engine/thread_state.h"

namespace glueball::engine {
namespace {

std::atomic<std::uint64_t> next_sequence = 0;

class OpNode final : public TapeNode {
 public:
  OpNode(const Op& op, Words attributes, std::span<const Tensor* const> operands)
      : TapeNode(operands), op_(op), attributes_(attributes.begin(), attributes.end()) {}

  std::string_view name() const override { return op_.name; }

  void differentiate(Backward& backward) const override {
    if (op_.gradient == nullptr) {
      fail<Error>("{}: this operator has no gradient; detach its inputs to go on without one",
                  op_.name);
    }
    op_.gradient(attributes_, backward);
  }

 private:
  const Op& op_;
  SmallVector<std::int64_t, 4> attributes_;
};

const Ref<Value>& saved_value(const TapeNode& node, int operand) {
  if (!node.saved[operand]) {
    fail<Error>("internal error: the gradient of {} reads an operand that it did not save",
                node.name());
  }
  return node.saved[operand];
}

}  // namespace

TapeNode::TapeNode(std::span<const Tensor* const> operands)
    : sequence(next_sequence.fetch_add(1, std::memory_order_relaxed)),
      deferred(thread_state.recorder != nullptr) {
  for (const Tensor* operand : operands) {
    inputs.emplace_back(is_on_tape(*operand) ? operand->edge() : Edge());
    add_layout(operand->value()->layout);
  }
}

void TapeNode::add_layout(const Layout& layout) {
  layout_starts_.push_back(static_cast<std::int32_t>(layouts_.size()));
  encode(layout, layouts_.extend(encoded_size(layout)));
}

void TapeNode::add_output(const Layout& layout) {
  add_layout(layout);
  ++output_count;
}

Layout TapeNode::layout(int operand) const {
  const std::int64_t* words = &layouts_[layout_starts_[operand]];
  return decode_layout(words);
}

void TapeNode::free() {
  freed = true;
  saved.clear();
  for (Edge& input : inputs) {
    input = {};
  }
}

void retain(const TapeNode* node) noexcept { node->references.increment(); }

// Deleting a node releases its inputs. They join a list, so that a long tape needs no deep stack.
void release(const TapeNode* node) noexcept {
  thread_local const TapeNode* doomed = nullptr;
  thread_local bool deleting = false;
  if (!node->references.decrement()) {
    return;
  }
  node->next_to_delete_ = std::exchange(doomed, node);
  if (!deleting) {
    const Override guard(deleting, true);
    while (doomed != nullptr) {
      delete std::exchange(doomed, doomed->next_to_delete_);
    }
  }
}

Ref<TapeNode> record(const Op& op, Words attributes, std::span<const Tensor* const> inputs,
                     std::span<const Ref<Value>> outputs) {
  const auto on_tape = [](const Tensor* input) { return is_on_tape(*input); };
  const auto floating = [](const Ref<Value>& value) { return is_floating(value->layout.dtype); };
  if (op.traits.stops_gradient || std::none_of(inputs.begin(), inputs.end(), on_tape) ||
      std::none_of(outputs.begin(), outputs.end(), floating)) {
    return {};
  }
  Saves saves;
  for (std::size_t i = 0; i < inputs.size() && op.saves != nullptr; ++i) {
    saves = on_tape(inputs[i]) ? saves | op.saves(static_cast<int>(i)) : saves;
  }
  Ref<TapeNode> node(new OpNode(op, attributes, inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const bool wanted = i < 32 && (saves.inputs >> i & 1) != 0;
    node->saved.push_back(wanted ? inputs[i]->value() : Ref<Value>());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    node->add_output(outputs[i]->layout);
    const bool wanted = i < 32 && (saves.outputs >> i & 1) != 0;
    node->saved.push_back(wanted ? outputs[i] : Ref<Value>());
  }
  return node;
}

Backward::Backward(const Ref<TapeNode>& node, SmallVector<Tensor, 2> grads,
                   SmallVector<bool, 8> needed)
    : node_(node), grads_(std::move(grads)), needed_(std::move(needed)), results_(needed_.size()) {}

Tensor Backward::input(int i) const { return Tensor(saved_value(*node_, i), node_->inputs[i]); }

Tensor Backward::output(int i) const {
  const Ref<Value>& value = saved_value(*node_, input_count() + i);
  return Tensor(value, is_floating(value->layout.dtype) ? Edge{node_, i} : Edge{});
}

Layout Backward::input_layout(int i) const { return node_->layout(i); }

Layout Backward::output_layout(int i) const { return node_->layout(input_count() + i); }

}  // namespace glueball::engine
