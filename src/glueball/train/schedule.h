#pragma once

#include <concepts>
#include <cstdint>
#include <functional>

namespace glueball::optim {

/// A learning rate for each step, counted from 0: a number, a schedule such as `Cosine`, or any
/// function of the step.
class LearningRate {
 public:
  /// The same rate at every step.
  LearningRate(double rate);
  /// The rate that `schedule` gives.
  template <std::invocable<std::int64_t> Schedule>
  requires(!std::same_as<Schedule, LearningRate>) LearningRate(Schedule schedule)
      : schedule_(std::move(schedule)) {}

  /// The rate at `step`. One that is negative or not finite raises.
  double operator()(std::int64_t step) const;

 private:
  std::function<double(std::int64_t)> schedule_;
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
