#include <limits>

#include "glueball/base/parallel.h"
#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/reduction/reduce.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/reduction/floats.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/reduction/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

struct ProductFold {
  static constexpr Reduction reduction = Reduction::product;
  static constexpr float identity = 1;
  template <class V>
  static HWY_INLINE V fold(V a, V b) {
    return hn::Mul(a, b);
  }
};

// What `Max` and `Min` make of a NaN or of two zeros depends on the target and on the operands'
// order, so both orders are merged, and a NaN sets every bit.
template <class V>
HWY_INLINE V nan_bits(V a, V b) {
  return hn::VecFromMask(hn::DFromV<V>(), hn::Or(hn::IsNaN(a), hn::IsNaN(b)));
}

struct MaxFold {
  static constexpr Reduction reduction = Reduction::max;
  static constexpr float identity = -std::numeric_limits<float>::infinity();
  template <class V>
  static HWY_INLINE V fold(V a, V b) {
    return hn::Or(hn::And(hn::Max(a, b), hn::Max(b, a)), nan_bits(a, b));
  }
};

struct MinFold {
  static constexpr Reduction reduction = Reduction::min;
  static constexpr float identity = std::numeric_limits<float>::infinity();
  template <class V>
  static HWY_INLINE V fold(V a, V b) {
    return hn::Or(hn::Or(hn::Min(a, b), hn::Min(b, a)), nan_bits(a, b));
  }
};

template <class Fold, class T>
void fold_rows(const T* x, const ReductionExtents& extents, void* out) {
  const BlockResults results(dtype_of<T>(), extents, {&out, 1});
  T* const destination = static_cast<T*>(results.data(0));
  const std::int64_t length = extents.length;
  const std::int64_t blocks = count_blocks(length);
  const std::int64_t grain = reduction_grain / std::clamp(length, reduction_lanes, reduction_block);
  parallel_ranges(extents.outer * blocks, grain, [&](std::int64_t first, std::int64_t last) {
    const T* row = x + first / blocks * length;
    std::int64_t start = first % blocks * reduction_block;
    for (std::int64_t i = first; i < last; ++i) {
      destination[i] = fold_block<Fold>(row + start, std::min(reduction_block, length - start));
      start += reduction_block;
      if (start >= length) {
        row += length;
        start = 0;
      }
    }
  });
  results.finish(Fold::reduction);
}

template <class Fold, class T>
void fold_array(const T* x, const ReductionExtents& extents, void* out) {
  if (extents.inner == 1) {
    fold_rows<Fold>(x, extents, out);
  } else {
    fold_columns<Fold, T>(extents, std::array{out},
                          [x](std::int64_t offset, std::int64_t /*column*/, auto part)
                              HWY_ATTR { return std::array{part.load(x + offset)}; });
  }
}

template <class T>
void reduce(Reduction reduction, const T* x, const ReductionExtents& extents, void* out) {
  switch (reduction) {
    case Reduction::sum:
      return fold_array<SumFold>(x, extents, out);
    case Reduction::product:
      return fold_array<ProductFold>(x, extents, out);
    case Reduction::max:
      return fold_array<MaxFold>(x, extents, out);
    case Reduction::min:
      return fold_array<MinFold>(x, extents, out);
  }
}

template <class T>
void divide(T* values, std::int64_t count, T divisor) {
  for_each_vector<T>(count, [=](std::int64_t i, auto part) HWY_ATTR {
    part.store(hn::Div(part.load(values + i), splat(divisor)), values + i);
  });
}

}  // namespace

void reduce_floats(Reduction reduction, DType dtype, const void* x, const ReductionExtents& extents,
                   void* out) {
  visit_float(dtype, [&]<class T>(T) { reduce(reduction, elements<T>(x), extents, out); });
}

void divide_floats(DType dtype, void* values, std::int64_t count, double divisor) {
  visit_float(dtype, [&]<class T>(T) { divide<T>(elements<T>(values), count, divisor); });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(reduce_floats);
HWY_EXPORT(divide_floats);

void reduce_floats(Reduction reduction, DType dtype, const void* x, const ReductionExtents& extents,
                   void* out) {
  if (extents.outer > 0 && extents.inner > 0) {
    HWY_DYNAMIC_DISPATCH(reduce_floats)(reduction, dtype, x, extents, out);
  }
}

void reduce_mean(DType dtype, const void* x, const ReductionExtents& extents, double divisor,
                 void* out) {
  reduce_floats(Reduction::sum, dtype, x, extents, out);
  HWY_DYNAMIC_DISPATCH(divide_floats)(dtype, out, extents.outer * extents.inner, divisor);
}

}  // namespace glueball::kernels
#endif
