#include "glueball/fit/monitor.h"

#include <fmt/format.h>

#include <cmath>

#include "glueball/base/fail.h"

namespace glueball::fitting {

Monitor::Monitor(const FitOptions& options, const Tally& tally, bool may_be_added)
    : name_(options.monitor.value_or(options.validation != nullptr ? "validation_loss" : "loss")),
      patience_(options.patience),
      min_delta_(options.min_delta) {
  std::vector<std::string> names;
  std::optional<metric::Better> better;
  for (const auto& [name, value] : tally.figures()) {
    names.push_back(name);
    if (options.validation != nullptr) {
      names.push_back(std::string(validation_prefix) + name);
    }
    if (name_ == name || name_ == names.back()) {
      better = tally.better(name);
    }
  }
  if (!better && !(may_be_added && options.maximize.has_value())) {
    fail<KeyError>(
        "fit: cannot monitor '{}', as the figures are {}; for one that on_epoch adds, set maximize",
        name_, fmt::join(names, ", "));
  }
  if (better == metric::Better::unknown && !options.maximize) {
    fail("fit: it is not known whether more '{}' is better; set maximize", name_);
  }
  maximize_ = options.maximize.value_or(better == metric::Better::higher);
}

std::optional<std::int64_t> Monitor::best_epoch(const std::vector<Figures>& epochs) const {
  const std::int64_t epoch = last_improvement(epochs, 0);
  return epoch == 0 ? std::nullopt : std::optional(epoch);
}

bool Monitor::is_exhausted(const std::vector<Figures>& epochs) const {
  return patience_ && std::ssize(epochs) - last_improvement(epochs, min_delta_) >= *patience_;
}

std::int64_t Monitor::last_improvement(const std::vector<Figures>& epochs, double margin) const {
  std::int64_t last = 0;
  double best = 0;
  for (std::int64_t i = 0; i < std::ssize(epochs); ++i) {
    const double score = maximize_ ? epochs[i][name_] : -epochs[i][name_];
    if (!std::isnan(score) && (last == 0 || score > best + margin)) {
      last = i + 1;
      best = score;
    }
  }
  return last;
}

}  // namespace glueball::fitting
