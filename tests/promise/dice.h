#pragma once

#include <random>
#include <vector>

#include "glueball/engine/tensor.h"

namespace glueball::testing {

/// The choices that make up a random program, and the variables that it chooses among.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : bits_(seed) {}

  /// A number in `[0, count)`, or 0 if that is empty.
  int below(std::int64_t count) { return count > 0 ? static_cast<int>(bits_() % count) : 0; }
  bool one_in(int count) { return below(count) == 0; }
  template <class Range>
  auto among(const Range& range) {
    return std::data(range)[below(std::ssize(range))];
  }
  template <class T>
  T among(std::initializer_list<T> list) {
    return list.begin()[below(std::ssize(list))];
  }

  /// Mostly float32, so that long chains and gradients are common.
  DType dtype() {
    return one_in(4) ? among(all_dtypes) : among({DType::float32, DType::float32, DType::float64});
  }
  int axis(const Tensor& x) { return below(x.rank()); }
  double number() { return among({0.0, -0.0, 1.0, 2.0, -1.0, 0.5, 0.1, 1.0 / 3, -7.25, 1e-3}); }

  /// Mostly one of the newest variables.
  Tensor& variable() {
    const std::int64_t count = std::ssize(variables);
    return variables[count - 1 - below(one_in(3) ? count : std::min<std::int64_t>(count, 2))];
  }
  /// A variable that is likely to broadcast with `x`.
  Tensor partner(const Tensor& x);

  Tensors variables;

 private:
  std::mt19937_64 bits_;
};

/// Applies a random operator to random variables. Some of the calls are mistakes, and raise.
Tensor random_expression(Dice& dice);

/// Updates or assigns into a random variable.
void random_update(Dice& dice);

}  // namespace glueball::testing
