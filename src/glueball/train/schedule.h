#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

namespace glueball::optim {

/// A learning rate for each step, counted from 0: a number, a schedule such as `Cosine`, or any
/// function of the step.
class LearningRate {
 public:
  /// The same rate at every step.
  LearningRate(double rate = 0);
  /// The rate that `schedule` gives.
  template <std::invocable<std::int64_t> Schedule>
    requires(!std::same_as<Schedule, LearningRate>)
  LearningRate(Schedule schedule) : schedule_(std::move(schedule)) {}

  /// The rate at `step`. One that is negative or not finite raises.
  double operator()(std::int64_t step) const;
  /// The schedule, if it is a `Schedule`, or else null.
  template <class Schedule>
  const Schedule* target() const {
    return schedule_.target<Schedule>();
  }

 private:
  std::function<double(std::int64_t)> schedule_;
};

/// Options of `Step`.
struct StepOptions {
  /// The highest rate.
  double peak = 0;
  /// How many steps lie between two falls, counting the warm-up.
  std::int64_t interval = 0;
  /// What each fall multiplies the rate by.
  double factor = 0.1;
  /// How many steps take a share of the rate that rises in a line, from `1 / warmup_steps` to 1.
  std::int64_t warmup_steps = 0;
  /// The rate falls no further than this.
  double floor = 0;
};

/// A schedule that warms up, and falls by a factor at equal intervals.
class Step {
 public:
  explicit Step(const StepOptions& options);
  /// The rate at `step`.
  double operator()(std::int64_t step) const;

 private:
  StepOptions options_;
};

/// Options of `MultiStep`.
struct MultiStepOptions {
  /// The highest rate.
  double peak = 0;
  /// The first step of each lower rate, in rising order and counting the warm-up.
  std::vector<std::int64_t> milestones;
  /// What each fall multiplies the rate by.
  double factor = 0.1;
  /// How many steps take a share of the rate that rises in a line, from `1 / warmup_steps` to 1.
  std::int64_t warmup_steps = 0;
};

/// A schedule that warms up, and falls by a factor at given steps.
class MultiStep {
 public:
  explicit MultiStep(const MultiStepOptions& options);
  /// The rate at `step`.
  double operator()(std::int64_t step) const;

 private:
  MultiStepOptions options_;
};

/// Options of `Polynomial`.
struct PolynomialOptions {
  /// The highest rate.
  double peak = 0;
  /// The step at which the rate reaches `floor`, counting the warm-up.
  std::int64_t steps = 0;
  /// With 1, the fall is a line.
  double power = 1;
  /// How many steps rise in a line, from `peak / warmup_steps` to `peak`.
  std::int64_t warmup_steps = 0;
  /// The rate from `steps` on.
  double floor = 0;
};

/// A schedule that warms up, and then falls as a power of the share of the steps that remain.
class Polynomial {
 public:
  explicit Polynomial(const PolynomialOptions& options);
  /// The rate at `step`.
  double operator()(std::int64_t step) const;

 private:
  PolynomialOptions options_;
};

/// Options of `Cosine`.
struct CosineOptions {
  /// The highest rate.
  double peak = 0;
  /// The step at which the rate reaches `floor`, counting the warm-up.
  std::int64_t steps = 0;
  /// How many steps rise in a line, from `peak / warmup_steps` to `peak`.
  std::int64_t warmup_steps = 0;
  /// The rate from `steps` on.
  double floor = 0;
};

/// A schedule that warms up, and then falls along half a cosine.
class Cosine {
 public:
  explicit Cosine(const CosineOptions& options);
  /// The rate at `step`.
  double operator()(std::int64_t step) const;

 private:
  CosineOptions options_;
};

}  // namespace glueball::optim
