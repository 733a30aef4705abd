#include "glueball/kernels/reduction/standardize.h"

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

template <class T>
T row_mean(const T* x, std::int64_t length) {
  return fold_row<SumFold>(x, length) / static_cast<T>(length);
}

// The variance comes from the distances to the mean: `mean(x^2) - mean(x)^2` would cancel.
template <class T>
T standardize_row(const StandardizedRows& rows, T epsilon, const T* x, T* y) {
  const VectorOf<T> mean = splat<T>(rows.center ? row_mean(x, rows.length) : 0);
  for_each_vector<T>(rows.length, [&](std::int64_t i, auto part) HWY_ATTR {
    const VectorOf<T> distance = hn::Sub(part.load(x + i), mean);
    part.store(hn::Mul(distance, distance), y + i);
  });
  const T r = 1 / std::sqrt(row_mean(y, rows.length) + epsilon);
  for_each_vector<T>(rows.length, [&](std::int64_t i, auto part) HWY_ATTR {
    part.store(hn::Mul(hn::Sub(part.load(x + i), mean), splat(r)), y + i);
  });
  return r;
}

template <class T>
void differentiate_row(const StandardizedRows& rows, const StandardizedResults& results,
                       std::int64_t row, T* out) {
  const std::int64_t length = rows.length;
  const T* g = elements<T>(results.g) + row * length;
  const T* y = elements<T>(results.y) + row * length;
  const T r = elements<T>(results.r)[row];
  const T h = elements<T>(results.h)[row];
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    part.store(hn::Mul(part.load(g + i), part.load(y + i)), out + i);
  });
  const VectorOf<T> slope = splat(row_mean(out, length) + h * r / static_cast<T>(length));
  const VectorOf<T> mean = splat<T>(rows.center ? row_mean(g, length) : 0);
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    const VectorOf<T> centered = hn::Sub(part.load(g + i), mean);
    part.store(hn::Mul(hn::NegMulAdd(part.load(y + i), slope, centered), splat(r)), out + i);
  });
}

// Calls `task(T{}, row)` for each row in parallel, and the epilogue after every few.
template <class Task>
void for_each_row(const StandardizedRows& rows, const Task& task) {
  const std::int64_t row_cost = rows.length + 2 * reduction_lanes;
  const std::int64_t patch_rows = ceil_div(patch_elements, row_cost);
  visit_float(rows.dtype, [&](auto zero) {
    parallel_ranges(rows.count, 2 * patch_rows, [&](std::int64_t first, std::int64_t last) {
      for (; first < last; first += patch_rows) {
        const std::int64_t count = std::min(patch_rows, last - first);
        for (std::int64_t row = first; row < first + count; ++row) {
          task(zero, row);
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
  for_each_row(rows, [&]<class T>(T, std::int64_t row) {
    const std::int64_t offset = row * rows.length;
    elements<T>(r)[row] = standardize_row(rows, static_cast<T>(epsilon), elements<T>(x) + offset,
                                          elements<T>(y) + offset);
  });
}

void standardize_gradient(const StandardizedRows& rows, const StandardizedResults& results,
                          void* out) {
  for_each_row(rows, [&]<class T>(T, std::int64_t row) {
    differentiate_row(rows, results, row, elements<T>(out) + row * rows.length);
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
