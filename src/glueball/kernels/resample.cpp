#include "glueball/kernels/resample.h"

#include <algorithm>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/resample.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/vector_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::HWY_NAMESPACE {
namespace {

/// The channels of one pixel. A fourth lane that runs into the next pixel does no harm.
using PixelTag = hn::CappedTag<float, 4>;
/// One float, for the ends of rows that have no padding.
using OneTag = hn::CappedTag<float, 1>;

template <class D, class T>
HWY_INLINE hn::Vec<D> load_samples(D d, const T* from) {
  if constexpr (std::same_as<T, float>) {
    return hn::LoadU(d, from);
  } else {
    const auto samples = hn::LoadU(hn::Rebind<T, D>(), from);
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), samples));
  }
}

template <class D, class T>
HWY_INLINE void store_samples(D d, hn::Vec<D> values, T* to) {
  if constexpr (std::same_as<T, float>) {
    hn::StoreU(values, d, to);
  } else {
    // The conversion truncates, and the demotion saturates.
    const auto whole = hn::ConvertTo(hn::RebindToSigned<D>(), hn::Add(values, hn::Set(d, 0.5F)));
    hn::StoreU(hn::DemoteTo(hn::Rebind<T, D>(), whole), hn::Rebind<T, D>(), to);
  }
}

/// Calls `body(d, i)` for vectors that cover `[0, count)`. The last may overlap the one before.
template <class Body>
HWY_INLINE void cover(std::int64_t count, const Body& body) {
  if (count < lanes_of<float>) {
    for (std::int64_t i = 0; i < count; ++i) {
      body(OneTag(), i);
    }
    return;
  }
  for (std::int64_t i = 0; i < count; i += lanes_of<float>) {
    body(hn::ScalableTag<float>(), std::min(i, count - lanes_of<float>));
  }
}

/// The weighted sum of the vectors at `count` places, `stride` apart.
template <class D, class T>
HWY_INLINE hn::Vec<D> weigh(D d, const T* from, std::int64_t stride, const float* weights,
                            std::int64_t count) {
  auto sum = hn::Mul(hn::Set(d, weights[0]), load_samples(d, from));
  for (std::int64_t tap = 1; tap < count; ++tap) {
    sum = hn::Add(sum, hn::Mul(hn::Set(d, weights[tap]), load_samples(d, from + tap * stride)));
  }
  return sum;
}

/// Both rows need room for a `PixelTag` after their ends.
void resample_row(const float* from, std::int64_t channels, const Taps& taps, float* to) {
  const PixelTag d;
  const float* weights = taps.weights.data();
  for (const auto [first, count] : taps.runs) {
    for (std::int64_t channel = 0; channel < channels; channel += hn::MaxLanes(d)) {
      hn::StoreU(weigh(d, from + first * channels + channel, channels, weights, count), d,
                 to + channel);
    }
    weights += count;
    to += channels;
  }
}

// One new row at a time, so that all between the two passes stays in the nearest cache.
template <class T>
void resample_as(const PixelRows& image, const Taps& down, const Taps& across, T* out) {
  const std::int64_t stride = image.stride;
  const std::int64_t old_length = image.width * image.channels;
  const std::int64_t new_length = std::ssize(across.runs) * image.channels;
  std::vector<float> rows(old_length + new_length + 2 * hn::MaxLanes(PixelTag()));
  float* const old_row = rows.data();
  float* const new_row = old_row + old_length + hn::MaxLanes(PixelTag());
  const float* weights = down.weights.data();
  for (const Taps::Run run : down.runs) {
    const T* const top = static_cast<const T*>(image.first) + run.first * stride;
    cover(old_length, [=](auto d, std::int64_t i) HWY_ATTR {
      hn::StoreU(weigh(d, top + i, stride, weights, run.count), d, old_row + i);
    });
    resample_row(old_row, image.channels, across, new_row);
    cover(new_length, [=](auto d, std::int64_t i)
                          HWY_ATTR { store_samples(d, hn::LoadU(d, new_row + i), out + i); });
    weights += run.count;
    out += new_length;
  }
}

}  // namespace

void resample_rows(const PixelRows& image, const Taps& down, const Taps& across, void* out) {
  if (image.dtype == DType::uint8) {
    resample_as(image, down, across, static_cast<std::uint8_t*>(out));
  } else if (image.dtype == DType::uint16) {
    resample_as(image, down, across, static_cast<std::uint16_t*>(out));
  } else {
    resample_as(image, down, across, static_cast<float*>(out));
  }
}

}  // namespace glueball::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels {

HWY_EXPORT(resample_rows);

void resample(const PixelRows& image, const Taps& down, const Taps& across, void* out) {
  HWY_DYNAMIC_DISPATCH(resample_rows)(image, down, across, out);
}

}  // namespace glueball::kernels
#endif
