#include "glueball/kernels/reduction/standardize.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/reduction/standardize.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/reduction/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// Enough elements to be worth a call of the epilogue, and few enough to be still in L2 for it.
constexpr std::int64_t patch_elements = 8192;

// A sum, a division and a root each wait long for their result. Short rows therefore go through
// each stage a few at a time, so that they wait together.
constexpr std::int64_t most_group_rows = 8;
constexpr std::int64_t group_elements = 2048;

/// The mean of a row whose vector at `i` is `term(i, part)`.
template <class T, class Term>
HWY_INLINE T mean_of(std::int64_t length, const Term& term) {
  return fold_row_of<SumFold, T>(length, term) / static_cast<T>(length);
}

/// What is taken off each of `count` rows to center it.
template <class T>
std::array<T, most_group_rows> centers_of(const StandardizedRows& rows, const T* x,
                                          std::int64_t count) {
  std::array<T, most_group_rows> means = {};
  for (std::int64_t row = 0; rows.center && row < count; ++row) {
    means[row] =
        fold_row<SumFold>(x + row * rows.length, rows.length) / static_cast<T>(rows.length);
  }
  return means;
}

// The variance comes from the distances to the mean: `mean(x^2) - mean(x)^2` would cancel.
template <class T>
void standardize_group(const StandardizedRows& rows, std::int64_t count, T epsilon, const T* x,
                       T* y, T* r) {
  const std::int64_t length = rows.length;
  const std::array means = centers_of(rows, x, count);
  for (std::int64_t row = 0; row < count; ++row) {
    const VectorOf<T> mean = splat(means[row]);
    r[row] = mean_of<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      const VectorOf<T> distance = hn::Sub(part.load(x + row * length + i), mean);
      return hn::Mul(distance, distance);
    });
  }
  for (std::int64_t row = 0; row < count; ++row) {
    r[row] = 1 / std::sqrt(r[row] + epsilon);
  }
  for (std::int64_t row = 0; row < count; ++row, x += length, y += length) {
    const VectorOf<T> mean = splat(means[row]);
    const VectorOf<T> factor = splat(r[row]);
    for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      part.store(hn::Mul(hn::Sub(part.load(x + i), mean), factor), y + i);
    });
  }
}

template <class T>
void differentiate_group(const StandardizedRows& rows, const StandardizedResults& results,
                         std::int64_t first, std::int64_t count, T* out) {
  const std::int64_t length = rows.length;
  const T* g = elements<T>(results.g) + first * length;
  const T* y = elements<T>(results.y) + first * length;
  const T* r = elements<T>(results.r) + first;
  const T* h = elements<T>(results.h) + first;
  std::array<T, most_group_rows> slopes;
  for (std::int64_t row = 0; row < count; ++row) {
    const T along_y = mean_of<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      return hn::Mul(part.load(g + row * length + i), part.load(y + row * length + i));
    });
    slopes[row] = along_y + h[row] * r[row] / static_cast<T>(length);
  }
  const std::array means = centers_of(rows, g, count);
  for (std::int64_t row = 0; row < count; ++row, g += length, y += length, out += length) {
    const VectorOf<T> mean = splat(means[row]);
    const VectorOf<T> slope = splat(slopes[row]);
    const VectorOf<T> factor = splat(r[row]);
    for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      const VectorOf<T> centered = hn::Sub(part.load(g + i), mean);
      part.store(hn::Mul(hn::NegMulAdd(part.load(y + i), slope, centered), factor), out + i);
    });
  }
}

// Calls `task(T{}, first, count)` for groups of rows in parallel, and the epilogue after every few.
template <class Task>
void for_each_group(const StandardizedRows& rows, const Task& task) {
  const std::int64_t row_cost = rows.length + 2 * reduction_lanes;
  const std::int64_t patch_rows = ceil_div(patch_elements, row_cost);
  const std::int64_t group_rows = std::min(ceil_div(group_elements, row_cost), most_group_rows);
  visit_float(rows.dtype, [&](auto zero) {
    parallel_ranges(rows.count, 2 * patch_rows, [&](std::int64_t first, std::int64_t last) {
      for (; first < last; first += patch_rows) {
        const std::int64_t count = std::min(patch_rows, last - first);
        for (std::int64_t row = first; row < first + count; row += group_rows) {
          task(zero, row, std::min(group_rows, first + count - row));
        }
        if (rows.epilogue && rows.length > 0) {
          const std::int64_t size = count * rows.length;
          rows.epilogue({.first = first * rows.length, .columns = size, .pitch = size});
        }
      }
    });
  });
}

}  // namespace

void standardize(const StandardizedRows& rows, double epsilon, const void* x, void* y, void* r) {
  for_each_group(rows, [&]<class T>(T, std::int64_t row, std::int64_t count) {
    const std::int64_t offset = row * rows.length;
    standardize_group(rows, count, static_cast<T>(epsilon), elements<T>(x) + offset,
                      elements<T>(y) + offset, elements<T>(r) + row);
  });
}

void standardize_gradient(const StandardizedRows& rows, const StandardizedResults& results,
                          void* out) {
  for_each_group(rows, [&]<class T>(T, std::int64_t row, std::int64_t count) {
    differentiate_group(rows, results, row, count, elements<T>(out) + row * rows.length);
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(standardize);
HWY_EXPORT(standardize_gradient);

void standardize(const StandardizedRows& rows, double epsilon, const void* x, void* y, void* r) {
  HWY_DYNAMIC_DISPATCH(standardize)(rows, epsilon, x, y, r);
}

void standardize_gradient(const StandardizedRows& rows, const StandardizedResults& results,
                          void* out) {
  HWY_DYNAMIC_DISPATCH(standardize_gradient)(rows, results, out);
}

}  // namespace glueball::kernels
#endif
