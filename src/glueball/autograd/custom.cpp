#include "glueball/autograd/custom.h"

#include "glueball/base/fail.h"
#include "glueball/engine/tape.h"
#include "glueball/engine/thread_state.h"

namespace glueball::autograd {
namespace {

class CustomNode final : public engine::TapeNode {
 public:
  CustomNode(std::span<const Tensor* const> operands, std::string name, CustomGradient gradient)
      : TapeNode(operands), name_(std::move(name)), gradient_(std::move(gradient)) {}

  std::string_view name() const override { return name_; }

  void differentiate(engine::Backward& backward) const override {
    if (!gradient_) {
      fail<Error>("{}: this function has no gradient", name_);
    }
    CustomContext context;
    for (int i = 0; i < backward.input_count(); ++i) {
      context.inputs.push_back(backward.input(i));
    }
    for (int i = 0; i < output_count; ++i) {
      context.outputs.push_back(backward.output(i));
      context.grads.push_back(backward.grad(i));
    }
    const Tensors gradients = gradient_(context);
    if (gradients.size() != context.inputs.size()) {
      fail("{}: returned {} gradients for {} inputs", name_, gradients.size(),
           context.inputs.size());
    }
    for (int i = 0; i < backward.input_count(); ++i) {
      if (gradients[i].defined() && gradients[i].shape() != context.inputs[i].shape()) {
        fail("{}: input {} has shape {} but its gradient has {}", name_, i,
             context.inputs[i].shape(), gradients[i].shape());
      }
      backward.set(i, gradients[i]);
    }
  }

  void free() override {
    TapeNode::free();
    gradient_ = nullptr;
  }

 private:
  std::string name_;
  CustomGradient gradient_;
};

}  // namespace

Tensors custom_function(std::string name, const Tensors& inputs,
                        FunctionRef<Tensors(const Tensors&)> forward, CustomGradient gradient) {
  engine::ThreadState& state = engine::thread_state;
  if (state.tracer != nullptr) {
    state.tracer->on_untraceable(fmt::format("the custom gradient of {}", name));
  }
  std::vector<const Tensor*> operands;
  bool on_tape = false;
  for (const Tensor& input : inputs) {
    if (!input.defined()) {
      fail("{}: input {} is an undefined tensor", name, operands.size());
    }
    operands.push_back(&input);
    on_tape = on_tape || engine::is_on_tape(input);
  }
  Tensors outputs = [&] {
    const engine::Override paused(state.recording, false);
    return forward(inputs);
  }();

  Ref<engine::TapeNode> node;
  if (state.recording && on_tape) {
    node = Ref<engine::TapeNode>(new CustomNode(operands, std::move(name), std::move(gradient)));
    for (const Tensor& input : inputs) {
      node->saved.push_back(input.value());
    }
    for (const Tensor& output : outputs) {
      node->add_output(engine::layout_of(output));
      node->saved.push_back(output.value());
    }
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const bool recorded = node && is_floating(outputs[i].dtype());
    outputs[i] = Tensor(outputs[i].value(), recorded ? engine::Edge{node, i} : engine::Edge{});
  }
  return outputs;
}

}  // namespace glueball::autograd
