#include "glueball/kernels/reduction/channels.h"

#include "glueball/kernels/highway_config.h"
#include "glueball/kernels/visit_float.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/reduction/channels.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/reduction/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

// One copy of the channels' values for each row of a run.
template <class T>
Buffer repeat_over_run(const void* values, std::int64_t channels) {
  const std::int64_t rows = rows_in_run(channels);
  Buffer repeated(rows * channels * sizeof(T));
  for (std::int64_t row = 0; row < rows; ++row) {
    std::copy_n(static_cast<const T*>(values), channels, repeated.data<T>() + row * channels);
  }
  return repeated;
}

template <class T>
void sum_squares(const ReductionExtents& extents, const T* x, const void* mean, void* out) {
  const Buffer repeated = repeat_over_run<T>(mean, extents.inner);
  const T* means = repeated.data<T>();
  fold_columns<SumFold, T>(
      extents, std::array{out}, [=](std::int64_t offset, std::int64_t column, auto part) HWY_ATTR {
        const auto centred = hn::Sub(part.load(x + offset), part.load(means + column));
        return std::array{hn::Mul(centred, centred)};
      });
}

template <class T>
void sum_weighted(const ReductionExtents& extents, const T* g, const T* x, const void* mean,
                  const std::array<void*, 2>& out) {
  const Buffer repeated = repeat_over_run<T>(mean, extents.inner);
  const T* means = repeated.data<T>();
  fold_columns<SumFold, T>(
      extents, out, [=](std::int64_t offset, std::int64_t column, auto part) HWY_ATTR {
        const auto weight = part.load(g + offset);
        const auto centred = hn::Sub(part.load(x + offset), part.load(means + column));
        return std::array{weight, hn::Mul(weight, centred)};
      });
}

}  // namespace

void channel_squares(const ChannelArray& array, const void* x, const void* mean, void* out) {
  const ReductionExtents extents{.length = array.rows, .inner = array.channels};
  visit_float(array.dtype, [&]<class T>(T) { sum_squares(extents, elements<T>(x), mean, out); });
}

void channel_sums(const ChannelArray& array, const void* g, const void* x, const void* mean,
                  const std::array<void*, 2>& out) {
  const ReductionExtents extents{.length = array.rows, .inner = array.channels};
  visit_float(array.dtype, [&]<class T>(T) {
    sum_weighted(extents, elements<T>(g), elements<T>(x), mean, out);
  });
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(channel_squares);
HWY_EXPORT(channel_sums);

void channel_moments(const ChannelArray& array, const void* x, void* mean, void* variance) {
  if (array.channels == 0) {
    return;
  }
  const auto count = static_cast<double>(array.rows);
  reduce_mean(array.dtype, x, {.length = array.rows, .inner = array.channels}, count, mean);
  const Buffer squares(array.channels * size_of(array.dtype));
  HWY_DYNAMIC_DISPATCH(channel_squares)(array, x, mean, squares.data());
  reduce_mean(array.dtype, squares.data(), {.inner = array.channels}, count, variance);
}

void channel_sums(const ChannelArray& array, const void* g, const void* x, const void* mean,
                  void* sum, void* weighted_sum) {
  if (array.channels > 0) {
    HWY_DYNAMIC_DISPATCH(channel_sums)(array, g, x, mean, {sum, weighted_sum});
  }
}

}  // namespace glueball::kernels
#endif
