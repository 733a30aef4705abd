#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "glueball/io/resumable.h"
#include "glueball/params/store.h"
#include "glueball/train/group.h"
#include "glueball/train/optimizer.h"

namespace glueball {

namespace distributed {
class Replicas;
}  // namespace distributed

namespace random {
class Generator;
}  // namespace random

/// Options of `Trainer`. Clipping sees the gradients divided by the batch size, and reads nothing
/// on the host.
struct TrainerOptions {
  /// Scales all gradients by one factor, so that the L2 norm of them together is at most this.
  std::optional<double> clip_norm;
  /// Then limits each element of a gradient to this magnitude.
  std::optional<double> clip_value;
  /// Keeps a float32 copy of each 16-bit weight, in which steps too small for 16 bits add up.
  bool master_weights = true;
  /// The processes that train the model together. All of them must then build the trainer, step,
  /// save and load. Building it gives each the parameters of rank 0, and random draws of its own.
  distributed::Group group;
};

/// Options of `save_checkpoint` and `load_checkpoint`.
struct CheckpointOptions {
  /// The whole model, if the trainer has only a part of it.
  std::optional<ParameterStore> model;
  /// The program's own generators, by name. The default one and the initialisers' are always kept.
  std::map<std::string, random::Generator*> generators;
  /// Other things whose place is kept, such as a data loader, by name.
  std::map<std::string, io::Resumable*> resumables;
};

/// Applies an optimizer to the weights of a store, those that are added to it later included.
///
///     Trainer trainer(net.collect_params(), optim::Adam({.learning_rate = 1e-3}));
///     backward(losses);
///     trainer.step(batch_size);
class Trainer {
 public:
  /// Trains `params` with a copy of `optimizer`.
  template <std::derived_from<optim::Optimizer> Rule>
  Trainer(const ParameterStore& params, Rule optimizer, const TrainerOptions& options = {})
      : Trainer(params, std::make_shared<Rule>(std::move(optimizer)), options) {}
  /// Trains `params` with an optimizer that the caller may keep a share of.
  Trainer(const ParameterStore& params, std::shared_ptr<optim::Optimizer> optimizer,
          const TrainerOptions& options = {});

  /// Updates each weight that has a gradient, once however many names it has, from that gradient
  /// divided by `batch_size`, and clears the gradient. If the optimizer raises, nothing changes.
  /// In a group, gradients and batch sizes are first summed over the ranks, so this one's may be 0.
  void step(std::int64_t batch_size);

  /// The parameters that it trains.
  const ParameterStore& params() const { return params_; }
  /// The optimizer.
  optim::Optimizer& optimizer() const { return *optimizer_; }
  /// The options that it was made with.
  const TrainerOptions& options() const { return options_; }
  /// The learning rate of the next step.
  double learning_rate() const { return optimizer_->learning_rate()(steps_); }
  /// The last step's norm of all gradients before `clip_norm` applied, as a float64 of rank 0.
  /// Without that option, or before a step, it raises.
  Tensor gradient_norm() const;

  /// How many steps were taken, which is the place in the schedule.
  std::int64_t steps() const { return steps_; }
  /// Moves to another place in the schedule, as resuming does.
  void set_steps(std::int64_t steps);
  /// The optimizer's state for the parameter called `name`: `state("fc.bias").tensors["mean"]`.
  optim::State state(std::string_view name) const;
  /// Replaces that state, as resuming does.
  void set_state(std::string_view name, optim::State state);

  /// Writes one safetensors file, atomically, with the parameters, the optimizer's state by name,
  /// the count of steps and the random state. It serves as saved parameters too. In a group, every
  /// rank calls it and has its state kept, and only rank 0 touches the file, here and in a load.
  void save_checkpoint(const std::string& path, const CheckpointOptions& options = {}) const;
  /// Restores all of that and clears the gradients, or raises and changes nothing. The optimizer
  /// must be of the class that was saved; its settings and schedule stay as the program made them.
  void load_checkpoint(const std::string& path, const CheckpointOptions& options = {});

 protected:
  /// The gradient of a parameter, summed over a batch.
  struct Gradient {
    NamedParameter slot;
    Tensor sum;
  };
  /// What a step is taken from.
  struct Batch {
    std::int64_t size = 0;
    double learning_rate = 0;
    std::vector<Gradient> gradients;
  };

  /// The halves of `step`. Only the first waits for other ranks, and only the second calls the
  /// optimizer, so a binding can release its interpreter's lock for the one and not the other.
  Batch collect(std::int64_t batch_size, double rate) const;
  void update(Batch&& collected);

 private:
  struct Tracked {
    /// Keeps the slot alive, so that no other takes its `id`.
    Parameter parameter;
    optim::State state;
  };

  optim::State state_of(const Parameter& parameter) const;

  ParameterStore params_;
  std::shared_ptr<optim::Optimizer> optimizer_;
  TrainerOptions options_;
  /// Null in a group of one.
  std::shared_ptr<distributed::Replicas> replicas_;
  std::unordered_map<const void*, Tracked> tracked_;
  Tensor gradient_norm_;
  std::int64_t steps_ = 0;
};

}  // namespace glueball
