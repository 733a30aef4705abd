#include "glueball/kernels/reduction/softmax.h"

#include <limits>

#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/reduction/softmax.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/math/exp_log-inl.h"
#include "glueball/kernels/reduction/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// The target's own `Max` will do: a NaN spoils its row through the sum whether or not it is the
// maximum, and the sign of a zero maximum changes no result.
struct ShiftFold {
  static constexpr float identity = -std::numeric_limits<float>::infinity();
  template <class V>
  static HWY_INLINE V fold(V a, V b) {
    return hn::Max(a, b);
  }
};

// The logarithm of the sum of `terms`, of which exactly one is 1 and is overwritten. Leaving that
// one out of the sum keeps the digits of the others, however small they are.
template <class T>
VectorOf<T> log_of_dominated_sum(T* terms, std::int64_t length) {
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    const VectorOf<T> term = part.load(terms + i);
    part.store(hn::IfThenZeroElse(hn::Eq(term, splat(T{1})), term), terms + i);
  });
  return log1p(hn::ScalableTag<T>(), splat(fold_row<SumFold>(terms, length)));
}

template <class T>
void normalise_row(const T* x, std::int64_t length, bool logarithm, T* out) {
  const hn::ScalableTag<T> d;
  const VectorOf<T> shift = splat(fold_row<ShiftFold>(x, length));
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    part.store(exp(d, hn::Sub(part.load(x + i), shift)), out + i);
  });
  const T total = fold_row<SumFold>(out, length);
  const VectorOf<T> sum = splat(total);
  if (logarithm) {
    const VectorOf<T> log_sum = total < 2 ? log_of_dominated_sum(out, length) : log(d, sum);
    for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      part.store(hn::Sub(hn::Sub(part.load(x + i), shift), log_sum), out + i);
    });
  } else {
    for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
      part.store(hn::Div(part.load(out + i), sum), out + i);
    });
  }
}

template <class T>
void differentiate_row(const T* g, const T* y, std::int64_t length, T* out) {
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    part.store(hn::Mul(part.load(g + i), part.load(y + i)), out + i);
  });
  const VectorOf<T> expected = splat(fold_row<SumFold>(out, length));
  for_each_vector<T>(length, [&](std::int64_t i, auto part) HWY_ATTR {
    part.store(hn::Mul(part.load(y + i), hn::Sub(part.load(g + i), expected)), out + i);
  });
}

// Calls `task(T{}, offset)` for each row in parallel.
template <class Task>
void for_each_row(const SoftmaxRows& rows, const Task& task) {
  if (rows.length == 0) {
    return;
  }
  // An element costs several times what it does in a sum, and a row as much as dozens of elements.
  const std::int64_t grain = ceil_div(reduction_grain / 4, rows.length + 2 * reduction_lanes);
  visit_float(rows.dtype, [&](auto zero) {
    parallel_ranges(rows.count, grain, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t row = first; row < last; ++row) {
        task(zero, row * rows.length);
      }
    });
  });
}

}  // namespace

void normalise_rows(const SoftmaxRows& rows, const void* x, bool logarithm, void* out) {
  for_each_row(rows, [&]<class T>(T, std::int64_t offset) {
    normalise_row(elements<T>(x) + offset, rows.length, logarithm, elements<T>(out) + offset);
  });
}

void softmax_gradient(const SoftmaxRows& rows, const void* g, const void* y, void* out) {
  for_each_row(rows, [&]<class T>(T, std::int64_t offset) {
    differentiate_row(elements<T>(g) + offset, elements<T>(y) + offset, rows.length,
                      elements<T>(out) + offset);
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(normalise_rows);
HWY_EXPORT(softmax_gradient);

void softmax(const SoftmaxRows& rows, const void* x, void* out) {
  HWY_DYNAMIC_DISPATCH(normalise_rows)(rows, x, /*logarithm=*/false, out);
}

void log_softmax(const SoftmaxRows& rows, const void* x, void* out) {
  HWY_DYNAMIC_DISPATCH(normalise_rows)(rows, x, /*logarithm=*/true, out);
}

void softmax_gradient(const SoftmaxRows& rows, const void* g, const void* y, void* out) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient)(rows, g, y, out);
}

}  // namespace glueball::kernels
#endif
