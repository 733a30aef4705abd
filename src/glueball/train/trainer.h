#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "glueball/params/store.h"
#include "glueball/train/optimizer.h"

namespace glueball {

/// Applies an optimizer to the weights of a store, those that are added to it later included.
///
///     Trainer trainer(net.collect_params(), optim::Adam({.learning_rate = 1e-3}));
///     backward(losses);
///     trainer.step(batch_size);
class Trainer {
 public:
  /// Trains `params` with a copy of `optimizer`.
  template <std::derived_from<optim::Optimizer> Rule>
  Trainer(const ParameterStore& params, Rule optimizer)
      : Trainer(params, std::make_shared<Rule>(std::move(optimizer))) {}
  /// Trains `params` with an optimizer that the caller may keep a share of.
  Trainer(const ParameterStore& params, std::shared_ptr<optim::Optimizer> optimizer);

  /// Updates each weight that has a gradient, once however many names it has, from that gradient
  /// divided by `batch_size`, and clears the gradient. If the optimizer raises, nothing changes.
  void step(std::int64_t batch_size);

  /// The parameters that it trains.
  const ParameterStore& params() const { return params_; }
  /// The optimizer.
  optim::Optimizer& optimizer() const { return *optimizer_; }
  /// The learning rate of the next step.
  double learning_rate() const { return optimizer_->learning_rate()(steps_); }

  /// How many steps were taken, which is the place in the schedule.
  std::int64_t steps() const { return steps_; }
  /// Moves to another place in the schedule, as resuming does.
  void set_steps(std::int64_t steps);
  /// The optimizer's state for the parameter called `name`: `state("fc.bias").tensors["mean"]`.
  optim::State state(std::string_view name) const;
  /// Replaces that state, as resuming does.
  void set_state(std::string_view name, optim::State state);

 private:
  struct Tracked {
    /// Keeps the slot alive, so that no other takes its `id`.
    Parameter parameter;
    optim::State state;
  };

  optim::State state_of(const Parameter& parameter) const;

  ParameterStore params_;
  std::shared_ptr<optim::Optimizer> optimizer_;
  std::unordered_map<const void*, Tracked> tracked_;
  std::int64_t steps_ = 0;
};

}  // namespace glueball
