#include "glueball/train/trainer.h"

#include "glueball/autograd/modes.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"

namespace glueball {
namespace {

/// A parameter's next value and state.
struct Outcome {
  Parameter parameter;
  Tensor weight;
  optim::State state;
};

Outcome apply(const optim::Optimizer& optimizer, const NamedParameter& slot, optim::Update update) {
  const Tensor before = slot.parameter.stored();
  const DType dtype = compute_dtype(before.dtype());
  update.weight = astype(before, dtype);
  ++update.state.updates;
  const Tensor after = optimizer.apply(update);
  if (after.dtype() != dtype || after.shape() != before.shape()) {
    fail("{}: the optimizer was given {} {} but returned {} {}; nothing was updated", slot.name,
         dtype, before.shape(), after.dtype(), after.shape());
  }
  return {slot.parameter, astype(after, before.dtype()), std::move(update.state)};
}

}  // namespace

Trainer::Trainer(const ParameterStore& params, std::shared_ptr<optim::Optimizer> optimizer)
    : params_(params), optimizer_(std::move(optimizer)) {
  if (!optimizer_) {
    fail("Trainer: the optimizer is null");
  }
}

void Trainer::step(std::int64_t batch_size) {
  if (batch_size <= 0) {
    fail("step: batch_size must be positive, but is {}", batch_size);
  }
  if (engine::thread_state.tracer != nullptr) {
    engine::thread_state.tracer->on_untraceable("an optimizer step");
  }
  const double rate = learning_rate();
  // The region ends last. By then nothing holds the old weights, state or gradients, so the plan
  // can write over them.
  const hybrid::Region region;
  const auto unrecorded = autograd::pause();

  std::vector<Outcome> outcomes;
  for (const NamedParameter& slot : params_.slots()) {
    if (const Tensor gradient = slot.parameter.grad(); gradient.defined()) {
      outcomes.push_back(
          apply(*optimizer_, slot,
                {.gradient = astype(gradient, compute_dtype(gradient.dtype())) / batch_size,
                 .learning_rate = rate,
                 .weight_decay = optimizer_->weight_decay(),
                 .state = state_of(slot.parameter)}));
    }
  }
  for (auto& [parameter, weight, state] : outcomes) {
    parameter.set_data(weight);
    parameter.set_grad({});
    tracked_[parameter.id()] = {parameter, std::move(state)};
  }
  ++steps_;
}

void Trainer::set_steps(std::int64_t steps) {
  if (steps < 0) {
    fail("set_steps: the count must not be negative, but is {}", steps);
  }
  steps_ = steps;
}

optim::State Trainer::state(std::string_view name) const { return state_of(params_[name]); }

void Trainer::set_state(std::string_view name, optim::State state) {
  const Parameter parameter = params_[name];
  if (state.updates < 0) {
    fail("{}: the count of updates must not be negative, but is {}", name, state.updates);
  }
  tracked_[parameter.id()] = {parameter, std::move(state)};
}

optim::State Trainer::state_of(const Parameter& parameter) const {
  const auto found = tracked_.find(parameter.id());
  return found != tracked_.end() ? found->second.state : optim::State();
}

}  // namespace glueball
