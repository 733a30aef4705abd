#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "glueball/base/dims.h"
#include "glueball/kernels/epilogue.h"
#include "support/reference.h"

namespace glueball::testing::gemm {

/// How an array's axes lie in memory.
enum class Layout { row_major, column_major, channels_last, reversed_with_gaps };

/// What an array is filled with. Sums of small integers are exact in any order.
enum class Fill { small_integers, fractions };

/// An array whose values depend on the seed and the row-major position, but not on the layout.
template <class T>
class Array {
 public:
  Array(const Dims& extents, Layout layout, Fill fill, unsigned seed)
      : shape(extents), strides(extents.size()) {
    Dims fastest_first(shape.size());
    std::iota(fastest_first.begin(), fastest_first.end(), 0);
    if (layout != Layout::column_major) {
      std::reverse(fastest_first.begin(), fastest_first.end());
    }
    if (layout == Layout::channels_last) {
      std::rotate(fastest_first.begin(), fastest_first.end() - 2, fastest_first.end() - 1);
    }
    const bool reversed = layout == Layout::reversed_with_gaps;
    std::int64_t size = reversed ? 2 : 1;
    for (const std::int64_t axis : fastest_first) {
      strides[axis] = reversed ? -size : size;
      size *= shape[axis] + (reversed ? 1 : 0);
    }
    memory_.assign(size, T{1000});
    origin_ = reversed ? size - 1 : 0;
    std::minstd_rand random(seed);
    for_each_index(shape, [&](const Dims& index) {
      const auto draw = static_cast<T>(random() % 2001) - 1000;
      (*this)[index] = fill == Fill::fractions ? draw / 997 : std::round(draw / 300);
    });
  }

  T* data() { return memory_.data() + origin_; }
  T& operator[](const Dims& index) {
    return data()[std::inner_product(index.begin(), index.end(), strides.begin(), std::int64_t{0})];
  }

  /// The elements in row-major order.
  std::vector<T> values() {
    std::vector<T> result;
    for_each_index(shape, [&](const Dims& index) { result.push_back((*this)[index]); });
    return result;
  }

  Dims shape;
  Dims strides;

 private:
  std::vector<T> memory_;
  std::int64_t origin_ = 0;
};

/// An epilogue that maps `x` to `2 * x + 1`, which shows a patch that is missed, repeated or early.
template <class T>
auto double_and_increment(T* out) {
  return [out](const kernels::Patch& patch) {
    for (std::int64_t row = 0; row < patch.rows; ++row) {
      for (std::int64_t column = 0; column < patch.columns; ++column) {
        T& element = out[patch.first + row * patch.pitch + column];
        element = 2 * element + 1;
      }
    }
  };
}

template <class T>
::testing::AssertionResult same_bits(const std::vector<T>& actual, const std::vector<T>& expected) {
  if (actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " elements, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] != expected[i] || std::signbit(actual[i]) != std::signbit(expected[i])) {
      return ::testing::AssertionFailure()
             << "element " << i << " is " << actual[i] << ", not " << expected[i];
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace glueball::testing::gemm
