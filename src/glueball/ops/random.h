#pragma once

#include <cstdint>
#include <mutex>

#include "glueball/engine/tensor.h"

// Random numbers. A draw of any size takes one step of its generator, at the call, and element `i`
// in row-major order depends only on the seed, that step and `i`.

namespace glueball {
namespace random {

/// A seed and a count of draws. Any number of threads may share one.
class Generator {
 public:
  /// All that decides the draws to come.
  struct State {
    std::uint64_t seed = 0;
    std::uint64_t draws = 0;
    bool operator==(const State&) const = default;
  };

  explicit Generator(std::uint64_t seed = 0) : state_{.seed = seed} {}
  explicit Generator(State state) : state_(state) {}

  /// The state, for a checkpoint.
  State state() const;
  /// Goes back or forward to `state`.
  void set_state(State state);
  /// Counts a draw, and returns the state from before it.
  State advance();

 private:
  mutable std::mutex mutex_;
  State state_;
};

/// The generator of draws that name none. An exported model draws afresh from this one.
Generator& default_generator();

/// The generator of initialisers, apart from the default so that they shift no other draw.
Generator& initializer_generator();

/// Restarts both of those from `seed`. A process starts as if from `seed(0)`.
void seed(std::uint64_t seed);

/// Options of `uniform`.
struct UniformOptions {
  double low = 0;
  double high = 1;
  DType dtype = DType::float32;
  Generator* generator = nullptr;
};

/// Floats spread evenly over `[low, high)`. Rounding never gives `high`, unless that is `low`.
Tensor uniform(const Shape& shape, const UniformOptions& options = {});

/// Options of `normal`.
struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  DType dtype = DType::float32;
  Generator* generator = nullptr;
};

/// Normally distributed floats.
Tensor normal(const Shape& shape, const NormalOptions& options = {});

/// Options of `bernoulli`.
struct BernoulliOptions {
  double probability = 0.5;
  DType dtype = DType::boolean;
  Generator* generator = nullptr;
};

/// Ones with the given probability, and zeros elsewhere.
Tensor bernoulli(const Shape& shape, const BernoulliOptions& options = {});

/// Options of `integers`.
struct IntegersOptions {
  std::int64_t low = 0;
  std::int64_t high = 0;
  DType dtype = DType::int64;
  Generator* generator = nullptr;
};

/// Integers spread evenly over `[low, high)`, which must not be empty.
Tensor integers(const Shape& shape, const IntegersOptions& options);

}  // namespace random

/// Options of `dropout`.
struct DropoutOptions {
  random::Generator* generator = nullptr;
};

/// `x` with each element zeroed with the probability `rate`, and the rest divided by `1 - rate`.
/// It drops in every mode: the `Dropout` layer is what calls it only in training.
Tensor dropout(const Tensor& x, double rate, DropoutOptions options = {});

}  // namespace glueball
