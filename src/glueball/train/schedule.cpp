#include "glueball/train/schedule.h"

#include <cmath>
#include <numbers>

#include "glueball/base/fail.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/math.h"

namespace glueball::optim {
namespace {

double checked(double rate) {
  if (!std::isfinite(rate) || rate < 0) {
    fail("learning_rate: it must be finite and not negative, but is {}", rate);
  }
  return rate;
}

// The C library's cosine differs between platforms in the last bit, and the weights would follow.
double portable_cos(double angle) {
  const hybrid::ForceEager eager;
  return cos(asarray(angle)).item<double>();
}

}  // namespace

LearningRate::LearningRate(double rate)
    : schedule_([constant = checked(rate)](std::int64_t /*step*/) { return constant; }) {}

double LearningRate::operator()(std::int64_t step) const { return checked(schedule_(step)); }

Cosine::Cosine(const CosineOptions& options) : options_(options) {
  if (options.warmup_steps < 0 || options.steps <= options.warmup_steps) {
    fail("Cosine: it needs 0 <= warmup_steps < steps, but they are {} and {}", options.warmup_steps,
         options.steps);
  }
  if (!(0 <= options.floor && options.floor <= options.peak && options.peak > 0)) {
    fail("Cosine: it needs a positive peak and 0 <= floor <= peak, but floor is {} and peak is {}",
         options.floor, options.peak);
  }
}

double Cosine::operator()(std::int64_t step) const {
  const auto [peak, steps, warmup_steps, floor] = options_;
  if (step < warmup_steps) {
    return peak * static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  }
  if (step >= steps) {
    return floor;
  }
  const double progress =
      static_cast<double>(step - warmup_steps) / static_cast<double>(steps - warmup_steps);
  return floor + (peak - floor) * (1 + portable_cos(std::numbers::pi * progress)) / 2;
}

}  // namespace glueball::optim
