#include "glueball/nn/shortcut.h"

#include <unordered_map>
#include <utility>

#include "glueball/engine/pretence.h"
#include "glueball/engine/timer.h"
#include "glueball/hybrid/report.h"
#include "glueball/ops/private_draws.h"
#include "glueball/params/observer.h"

namespace glueball::nn {
namespace {

// Making the plan costs as much as a miss of the cache, which shapes that seldom repeat would not
// earn back.
constexpr std::int64_t repeats_worth_a_plan = 2;
// Several times what it takes for the recordings that a plan spares to outweigh its making.
constexpr std::int64_t calls_that_pay_for_a_plan = 128;

using Sources = SmallVector<Tensor, 16>;

Sources sources_of(std::span<const Tensor> inputs, std::span<const Parameter> parameters) {
  Sources sources(inputs.begin(), inputs.end());
  sources.reserve(inputs.size() + parameters.size());
  for (const Parameter& parameter : parameters) {
    sources.push_back(parameter.stored());
  }
  return sources;
}

bool is_ready(const Tensor& source) {
  return source.defined() && source.value()->storage->pending == nullptr;
}

bool all_fit(const Sources& sources, const std::vector<engine::Layout>& layouts) {
  const auto fits = [](const Tensor& source, const engine::Layout& layout) {
    return is_ready(source) && source.value()->layout == layout;
  };
  return std::equal(sources.begin(), sources.end(), layouts.begin(), layouts.end(), fits);
}

/// Gives a run the stand-ins of its parameters, and ends the recording at an update.
class StandIns final : public ParameterObserver {
 public:
  StandIns(std::span<const Parameter> parameters, std::span<const Tensor> stand_ins) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      by_slot_.emplace(parameters[i].id(), stand_ins[i]);
    }
  }

  Tensor on_read(const Parameter& parameter) override {
    // A layer keeps a parameter that was taken out of its store.
    if (!by_slot_.contains(parameter.id())) {
      hybrid::Replay::refuse();
    }
    return by_slot_.at(parameter.id());
  }
  void on_update(const Parameter& /*parameter*/, const Tensor& /*value*/) override {
    hybrid::Replay::refuse();
  }

 private:
  std::unordered_map<const void*, Tensor> by_slot_;
};

Tensors run_on_stand_ins(Shortcut::Forward forward, std::span<const Parameter> parameters,
                         std::span<const Tensor> stand_ins) {
  StandIns observer(parameters, stand_ins.last(parameters.size()));
  const engine::Override observed(parameter_observer, &observer);
  const random::PrivateDraws draws;
  Tensors outputs = forward(stand_ins.first(stand_ins.size() - parameters.size()));
  if (draws.has_drawn()) {
    hybrid::Replay::refuse();
  }
  return outputs;
}

}  // namespace

bool Shortcut::is_open() {
  const engine::ThreadState& state = engine::thread_state;
  return state.recorder != nullptr && state.tracer == nullptr && !state.recording &&
         !state.training && parameter_observer == nullptr && !engine::rehearsing &&
         !engine::dry_running && !engine::profiling && hybrid::Report::current() == nullptr;
}

std::optional<Tensors> Shortcut::run(std::span<const Tensor> inputs,
                                     std::span<const Parameter> parameters) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !replay_ || !replay_->is_current()) {
    return std::nullopt;
  }
  const Sources sources = sources_of(inputs, parameters);
  if (!all_fit(sources, layouts_)) {
    return std::nullopt;
  }
  repeats_ = 0;
  if (++served_ == calls_that_pay_for_a_plan) {
    unpaid_ = 0;
  }
  return replay_->run(sources);
}

void Shortcut::note(std::span<const Tensor> inputs, std::span<const Parameter> parameters,
                    Forward forward) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  const Sources sources = sources_of(inputs, parameters);
  if (!std::all_of(sources.begin(), sources.end(), is_ready)) {
    return;
  }
  if (replay_ && !replay_->is_current()) {
    replay_.reset();
    layouts_.clear();
    unpaid_ = 0;
  }
  if (all_fit(sources, layouts_)) {
    return;
  }
  if (!all_fit(sources, candidate_)) {
    repeats_ = 0;
    candidate_.clear();
    for (const Tensor& source : sources) {
      candidate_.push_back(source.value()->layout);
    }
  } else if (++repeats_ >= repeats_worth_a_plan << unpaid_) {
    replay_ = hybrid::Replay::record(candidate_, [&](const Tensors& stand_ins) {
      return run_on_stand_ins(forward, parameters, stand_ins);
    });
    layouts_ = std::exchange(candidate_, {});
    served_ = 0;
    ++unpaid_;
  }
}

}  // namespace glueball::nn
