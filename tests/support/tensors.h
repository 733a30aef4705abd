#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "glueball/engine/tensor.h"
#include "support/reference.h"

namespace glueball::testing {

/// The elements of `x`.
Reference to_reference(const Tensor& x);

/// `reference` as a tensor of `dtype`.
Tensor to_tensor(const Reference& reference, DType dtype = DType::float32);

/// Values in `[-1, 1)` that depend only on `seed`, and not on the library's generator.
Tensor sample(const Dims& dims, int seed, DType dtype = DType::float32);

/// Succeeds if `a` and `b` have the same dtype, shape and bits, NaN payloads aside.
::testing::AssertionResult same_bits(const Tensor& a, const Tensor& b);
::testing::AssertionResult same_bits(const Tensors& a, const Tensors& b);

/// Succeeds if `x` has the shape of `expected`, and no element is further from it than `tolerance`
/// times the largest finite magnitude there, or times 1 if that is less. NaN matches only NaN.
::testing::AssertionResult is_close(const Tensor& x, const Reference& expected, double tolerance);

/// Succeeds if `x` has exactly the shape `dims` and the elements `values`.
::testing::AssertionResult holds(const Tensor& x, const Dims& dims, std::vector<double> values);

}  // namespace glueball::testing
