#include "glueball/train/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "glueball/base/checks.h"
#include "glueball/base/fail.h"
#include "glueball/train/host_numbers.h"

namespace glueball::optim {
namespace {

double checked(double rate) { return check_not_negative("learning_rate", "it", rate); }

void check_rates(std::string_view who, double peak, double floor) {
  if (!(0 <= floor && floor <= peak && peak > 0 && std::isfinite(peak))) {
    fail("{}: it needs a positive peak and 0 <= floor <= peak, but floor is {} and peak is {}", who,
         floor, peak);
  }
}

void check_span(std::string_view who, std::int64_t warmup_steps, std::int64_t steps) {
  if (warmup_steps < 0 || steps <= warmup_steps) {
    fail("{}: it needs 0 <= warmup_steps < steps, but they are {} and {}", who, warmup_steps,
         steps);
  }
}

void check_falls(std::string_view who, double factor, std::int64_t warmup_steps) {
  if (!(factor > 0 && factor <= 1)) {
    fail("{}: factor must be above 0 and at most 1, but is {}", who, factor);
  }
  if (warmup_steps < 0) {
    fail("{}: warmup_steps must not be negative, but is {}", who, warmup_steps);
  }
}

/// The share of `rate` that `step` takes.
double warmed(double rate, std::int64_t step, std::int64_t warmup_steps) {
  if (step < 0) {
    fail("learning_rate: steps count from 0, so there is no step {}", step);
  }
  return step < warmup_steps
             ? rate * static_cast<double>(step + 1) / static_cast<double>(warmup_steps)
             : rate;
}

/// The rate of a schedule that warms up, and then falls to its floor by `height`, which goes from
/// 1 to 0 as its argument goes from 0 to 1.
template <class Options, class Height>
double along_curve(const Options& options, std::int64_t step, Height height) {
  if (step < options.warmup_steps) {
    return warmed(options.peak, step, options.warmup_steps);
  }
  if (step >= options.steps) {
    return options.floor;
  }
  const double progress = static_cast<double>(step - options.warmup_steps) /
                          static_cast<double>(options.steps - options.warmup_steps);
  return options.floor + (options.peak - options.floor) * height(progress);
}

}  // namespace

LearningRate::LearningRate(double rate)
    : schedule_([constant = checked(rate)](std::int64_t /*step*/) { return constant; }) {}

double LearningRate::operator()(std::int64_t step) const { return checked(schedule_(step)); }

Step::Step(const StepOptions& options) : options_(options) {
  check_rates("Step", options.peak, options.floor);
  check_falls("Step", options.factor, options.warmup_steps);
  if (options.interval <= 0) {
    fail("Step: interval must be positive, but is {}", options.interval);
  }
}

double Step::operator()(std::int64_t step) const {
  const double rate = options_.peak * integer_power(options_.factor, step / options_.interval);
  return warmed(std::max(rate, options_.floor), step, options_.warmup_steps);
}

MultiStep::MultiStep(const MultiStepOptions& options) : options_(options) {
  check_rates("MultiStep", options.peak, 0);
  check_falls("MultiStep", options.factor, options.warmup_steps);
  std::int64_t previous = 0;
  for (const std::int64_t milestone : options.milestones) {
    if (milestone <= previous) {
      fail("MultiStep: milestones must be positive and rise, but {} follows {}", milestone,
           previous);
    }
    previous = milestone;
  }
}

double MultiStep::operator()(std::int64_t step) const {
  const std::vector<std::int64_t>& milestones = options_.milestones;
  const auto falls =
      std::upper_bound(milestones.begin(), milestones.end(), step) - milestones.begin();
  return warmed(options_.peak * integer_power(options_.factor, falls), step, options_.warmup_steps);
}

Polynomial::Polynomial(const PolynomialOptions& options) : options_(options) {
  check_span("Polynomial", options.warmup_steps, options.steps);
  check_rates("Polynomial", options.peak, options.floor);
  check_positive("Polynomial", "power", options.power);
}

double Polynomial::operator()(std::int64_t step) const {
  return along_curve(options_, step,
                     [&](double progress) { return portable_pow(1 - progress, options_.power); });
}

Cosine::Cosine(const CosineOptions& options) : options_(options) {
  check_span("Cosine", options.warmup_steps, options.steps);
  check_rates("Cosine", options.peak, options.floor);
}

double Cosine::operator()(std::int64_t step) const {
  return along_curve(options_, step, [](double progress) {
    return (1 + portable_cos(std::numbers::pi * progress)) / 2;
  });
}

}  // namespace glueball::optim
