#include "glueball/kernels/winograd/products.h"

#include <array>
#include <cstdint>
#include <utility>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/winograd/products.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::winograd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A panel is narrow, so that a line of filters transformed for it fits in L1. The rows make up for
// that: 12 * 2 + 2 + 1 of 32 registers, or 6 * 2 + 2 + 1 of 16.
constexpr int panel_vectors = 2;
constexpr int most_rows = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 12 : 6;

constexpr std::int64_t lanes = hn::MaxLanes(hn::ScalableTag<float>());
constexpr std::int64_t panel_width = panel_vectors * lanes;

/// What the micro-kernel works on. It moves `upcoming` on by `step` for each step along the depth.
struct Strip {
  const float* left;
  const float* right;
  float* sums;
  std::int64_t depth;
  bool accumulate;
  std::uintptr_t upcoming;
  std::int64_t step;
};

template <int locality>
HWY_INLINE void prefetch(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end, unlike a pointer.
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, locality);
}

/// The micro-kernel. All strides are constants, so that it needs no register for a row.
template <int rows, int vectors, bool transposed>
void multiply_strip(Strip& strip) {
  constexpr std::int64_t row_stride = transposed ? 1 : chain_length;
  constexpr std::int64_t depth_stride = transposed ? chain_length : 1;
  const hn::ScalableTag<float> d;
  using Vector = hn::Vec<decltype(d)>;
  Vector sums[rows][vectors];
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    sums[i / vectors][i % vectors] = hn::Zero(d);
  }
  const float* left = strip.left;
  const float* right = strip.right;
  const float* const end = right + strip.depth * panel_width;
  float* const out = strip.sums;
  std::uintptr_t upcoming = strip.upcoming;
  const std::int64_t step = strip.step;
  // The rows of the next strip, and this one's sums, are fetched a little at each step.
  auto next_left = reinterpret_cast<std::uintptr_t>(left + rows * row_stride);
  auto old_sums = reinterpret_cast<std::uintptr_t>(out);
  do {
    Vector factors[vectors];
#pragma GCC unroll 2
    for (int j = 0; j < vectors; ++j) {
      factors[j] = hn::Load(d, right + j * lanes);
    }
#pragma GCC unroll 12
    for (int i = 0; i < rows; ++i) {
      const Vector element = hn::Set(d, left[i * row_stride]);
#pragma GCC unroll 2
      for (int j = 0; j < vectors; ++j) {
        sums[i][j] = hn::MulAdd(element, factors[j], sums[i][j]);
      }
    }
    prefetch<2>(upcoming);
    upcoming += step;
    if constexpr (most_rows > 6) {
      if constexpr (!transposed) {
        prefetch<3>(next_left);
        next_left += rows * sizeof(float);
      }
      prefetch<3>(old_sums);
      old_sums += rows * panel_width * sizeof(float) / chain_length;
    }
    left += depth_stride;
    right += panel_width;
  } while (right != end);
  strip.upcoming = upcoming;
  if (strip.accumulate) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      Vector& sum = sums[i / vectors][i % vectors];
      sum = hn::Add(sum, hn::Load(d, out + i / vectors * panel_width + i % vectors * lanes));
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    hn::Store(sums[i / vectors][i % vectors], d,
              out + i / vectors * panel_width + i % vectors * lanes);
  }
}

/// The micro-kernels for 1 to `most_rows` rows.
template <int vectors, bool transposed, int... index>
constexpr auto list_strips(std::integer_sequence<int, index...> /*indices*/) {
  return std::array{multiply_strip<index + 1, vectors, transposed>...};
}

template <int vectors, bool transposed>
constexpr auto strips =
    list_strips<vectors, transposed>(std::make_integer_sequence<int, most_rows>());

template <bool transposed>
void multiply(const Products& products) {
  const auto& kernels =
      products.columns > lanes ? strips<panel_vectors, transposed> : strips<1, transposed>;
  // Strips of nearly equal height are faster than full ones and a sliver.
  const std::int64_t count = ceil_div(products.rows, most_rows);
  const std::int64_t height = products.rows / count;
  const std::int64_t taller = products.rows % count;
  Strip strip = {
      .depth = products.depth,
      .accumulate = products.accumulate,
      .upcoming = products.upcoming,
      .step = ceil_div(products.upcoming_bytes, products.count * count * products.depth)};
  for (std::int64_t point = 0; point < products.count; ++point) {
    strip.left = products.left.from(0, point).data;
    strip.right = products.right.from(0, point).data;
    strip.sums = products.sums.from(0, point).data;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t rows = height + (i < taller ? 1 : 0);
      kernels[rows - 1](strip);
      strip.left += rows * (transposed ? 1 : chain_length);
      strip.sums += rows * panel_width;
    }
  }
}

const ProductKernels* kernel_table() {
  static constexpr ProductKernels table = {panel_width, most_rows, multiply<false>, multiply<true>};
  return &table;
}

}  // namespace
}  // namespace glueball::kernels::winograd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::winograd {

HWY_EXPORT(kernel_table);

const ProductKernels& product_kernels() { return *HWY_DYNAMIC_DISPATCH(kernel_table)(); }

}  // namespace glueball::kernels::winograd
#endif
