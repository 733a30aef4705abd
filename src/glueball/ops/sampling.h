#pragma once

#include "glueball/ops/random.h"

// Random choices and orders. Each takes one step of its generator.

namespace glueball::random {

/// Options of `categorical`.
struct CategoricalOptions {
  Generator* generator = nullptr;
};

/// For each row along the last axis, an int64 position drawn with the probabilities
/// `softmax(logits)`. Minus infinity masks a class, unless all are masked. A row with NaN gives 0.
Tensor categorical(const Tensor& logits, CategoricalOptions options = {});

/// Options of `permutation`.
struct PermutationOptions {
  Generator* generator = nullptr;
};

/// The int64 numbers from 0 up to `count`, in a random order.
Tensor permutation(Size count, PermutationOptions options = {});

/// The slices of `x` along its first axis, in a random order.
Tensor permutation(const Tensor& x, PermutationOptions options = {});

}  // namespace glueball::random
