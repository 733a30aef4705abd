#include "glueball/train/trainer.h"

#include <bit>

#include "glueball/autograd/modes.h"
#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/engine/thread_state.h"
#include "glueball/hybrid/fallback.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/math.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/random_stream.h"
#include "glueball/ops/reduction.h"
#include "glueball/train/replicas.h"

namespace glueball {
namespace {

constexpr std::string_view master_key = "master_weight";

/// A parameter's next value and state.
struct Outcome {
  Parameter parameter;
  Tensor weight;
  optim::State state;
};

/// The L2 norm of all `gradients` together, as a float64.
template <class Gradient>
Tensor global_norm(std::vector<Gradient> gradients) {
  // Summing in the order of the names gives the same bits however the model was built.
  std::sort(gradients.begin(), gradients.end(),
            [](const Gradient& a, const Gradient& b) { return a.slot.name < b.slot.name; });
  Tensor total = zeros({}, DType::float64);
  for (const Gradient& gradient : gradients) {
    total += sum(square(widen(gradient.sum)));
  }
  return sqrt(total);
}

/// Turns the gradients that `backward` left into those that the optimizer is given.
class Scaling {
 public:
  Scaling(const auto& gradients, std::int64_t batch_size, const TrainerOptions& options)
      : batch_size_(batch_size), limit_(options.clip_value) {
    if (options.clip_norm) {
      norm_ = global_norm(gradients) / batch_size;
      factor_ = *options.clip_norm / maximum(norm_, *options.clip_norm);
    }
  }

  Tensor operator()(const Tensor& sum) const {
    Tensor gradient = per_sample(widen(sum));
    if (factor_.defined()) {
      gradient *= astype(factor_, gradient.dtype());
    }
    return limit_ ? clip(gradient, -*limit_, *limit_) : gradient;
  }

  /// The norm before clipping, if there is clipping by the norm.
  const Tensor& norm() const { return norm_; }

 private:
  // The divider is what limits Adam, and the reciprocal of a power of two gives the same bits.
  Tensor per_sample(const Tensor& sum) const {
    if (!std::has_single_bit(static_cast<std::uint64_t>(batch_size_))) {
      return sum / batch_size_;
    }
    return batch_size_ == 1 ? sum : sum * (1 / static_cast<double>(batch_size_));
  }

  std::int64_t batch_size_;
  std::optional<double> limit_;
  Tensor norm_;
  Tensor factor_;
};

/// The weight to update, with the digits of the master copy, which leaves `state`. An element that
/// the copy no longer rounds to was set or loaded since the last step, and then its own value wins.
Tensor take_precise_weight(const Tensor& weight, optim::State& state) {
  const auto master = state.tensors.extract(std::string(master_key));
  if (master.empty() || !is_half(weight.dtype())) {
    return widen(weight);
  }
  return where(astype(master.mapped(), weight.dtype()) == weight, master.mapped(), widen(weight));
}

Outcome apply(const optim::Optimizer& optimizer, const NamedParameter& slot, optim::Update update,
              const TrainerOptions& options) {
  const Tensor before = slot.parameter.stored();
  const DType dtype = compute_dtype(before.dtype());
  update.weight = take_precise_weight(before, update.state);
  ++update.state.updates;
  const Tensor after = optimizer.apply(update);
  if (after.dtype() != dtype || after.shape() != before.shape()) {
    fail("{}: the optimizer was given {} {} but returned {} {}; nothing was updated", slot.name,
         dtype, before.shape(), after.dtype(), after.shape());
  }
  if (options.master_weights && is_half(before.dtype())) {
    update.state.tensors.insert_or_assign(std::string(master_key), after);
  }
  return {slot.parameter, astype(after, before.dtype()), std::move(update.state)};
}

std::string spell(std::optional<double> limit) {
  return limit ? fmt::format("{}", *limit) : "unset";
}

}  // namespace

Trainer::Trainer(const ParameterStore& params, std::shared_ptr<optim::Optimizer> optimizer,
                 const TrainerOptions& options)
    : params_(params), optimizer_(std::move(optimizer)), options_(options) {
  if (!optimizer_) {
    fail("Trainer: the optimizer is null");
  }
  check_positive("Trainer", "clip_norm", options.clip_norm.value_or(1));
  check_positive("Trainer", "clip_value", options.clip_value.value_or(1));
  if (options.group.size() > 1) {
    const distributed::Settings settings = {
        {"the optimizer", optimizer_->name()},
        {"the option clip_norm", spell(options.clip_norm)},
        {"the option clip_value", spell(options.clip_value)},
        {"the option master_weights", options.master_weights ? "on" : "off"}};
    replicas_ = std::make_shared<distributed::Replicas>(options.group, params, settings);
    random::use_stream(options.group.rank());
  }
}

void Trainer::step(std::int64_t batch_size) { update(collect(batch_size, learning_rate())); }

Trainer::Batch Trainer::collect(std::int64_t batch_size, double rate) const {
  if (engine::thread_state.tracer != nullptr) {
    engine::thread_state.tracer->on_untraceable("an optimizer step");
  }
  Batch batch{.size = batch_size, .learning_rate = rate};
  if (replicas_) {
    const auto totals =
        replicas_->combine(batch_size, {{"the count of steps", fmt::format("{}", steps_)},
                                        {"the learning rate", spell(rate)},
                                        {"the weight decay", spell(optimizer_->weight_decay())}});
    batch.size = totals.batch_size;
    for (std::size_t i = 0; i < totals.slots.size(); ++i) {
      batch.gradients.push_back({totals.slots[i], totals.gradients[i]});
    }
    return batch;
  }
  if (batch_size <= 0) {
    fail("step: batch_size must be positive, but is {}", batch_size);
  }
  for (NamedParameter& slot : params_.slots()) {
    if (Tensor gradient = slot.parameter.grad(); gradient.defined()) {
      batch.gradients.push_back({std::move(slot), std::move(gradient)});
    }
  }
  return batch;
}

void Trainer::update(Batch&& collected) {
  // The region ends last. By then nothing holds the old weights, state or gradients, so the plan
  // can write over them.
  const hybrid::Region region;
  const auto unrecorded = autograd::pause();

  const Batch batch = std::move(collected);
  const Scaling scaling(batch.gradients, batch.size, options_);
  std::vector<Outcome> outcomes;
  for (const auto& [slot, gradient] : batch.gradients) {
    const Parameter& parameter = slot.parameter;
    optim::Update update{
        .gradient = scaling(gradient),
        .learning_rate = batch.learning_rate * parameter.learning_rate_multiplier(),
        .weight_decay = optimizer_->weight_decay() * parameter.weight_decay_multiplier(),
        .state = state_of(parameter)};
    outcomes.push_back(apply(*optimizer_, slot, std::move(update), options_));
  }
  for (auto& [parameter, weight, state] : outcomes) {
    parameter.set_data(weight);
    parameter.set_grad({});
    Tracked& tracked = tracked_[parameter.id()];
    for (const auto& [name, tensor] : state.tensors) {
      hybrid::note_replacement(tensor, tracked.state.tensors[name]);
    }
    tracked = {parameter, std::move(state)};
  }
  if (replicas_) {
    replicas_->mark_settled();
  }
  gradient_norm_ = scaling.norm();
  ++steps_;
}

Tensor Trainer::gradient_norm() const {
  if (!gradient_norm_.defined()) {
    fail<Error>("gradient_norm: only a step of a trainer with clip_norm measures it");
  }
  return gradient_norm_;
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
  // A first step that ran out of memory leaves state with no earlier value to go back to.
  const auto abandoned = [](const auto& entry) { return hybrid::is_abandoned(entry.second); };
  if (found == tracked_.end() || std::ranges::any_of(found->second.state.tensors, abandoned)) {
    return {};
  }
  return found->second.state;
}

}  // namespace glueball
