#include "glueball/kernels/winograd/products.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/winograd/products.cpp"
#include <hwy/foreach_target.h>
// These must follow foreach_target.h.
#include <hwy/highway.h>

#include "glueball/kernels/winograd/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::winograd::HWY_NAMESPACE {
namespace {

constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

// A strip's sums, one row of the panel and one element of the left operand fill the registers:
// 6 * 4 + 4 + 1 of 32, or 6 * 2 + 2 + 1 of 16.
constexpr int most_rows = 6;
constexpr int panel_vectors = has_32_registers ? 4 : 2;
constexpr std::int64_t panel_width = panel_vectors * lanes;

/// Addresses for a micro-kernel to prefetch, one at each step along the depth. They may lie outside
/// any array, unlike pointers.
struct Prefetch {
  std::uintptr_t address = 0;
  std::int64_t step = 0;
};

/// What one call of a micro-kernel works on.
struct Strip {
  const float* left;
  const float* right;
  float* sums;
  std::int64_t depth;
  bool accumulate;
  /// The kernel leaves it where the next call should go on.
  Prefetch upcoming;
};

// The hints of `__builtin_prefetch`.
constexpr int to_l1 = 3;
constexpr int to_l2 = 2;

template <int hint>
HWY_INLINE void prefetch(Prefetch& next) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): see `Prefetch`.
  __builtin_prefetch(reinterpret_cast<const void*>(next.address), 0, hint);
  next.address += next.step;
}

/// A micro-kernel's sums, which stay in registers.
template <int outer, int inner>
struct Sums {
  HWY_INLINE Sums() {
#pragma GCC unroll 24
    for (int i = 0; i < outer * inner; ++i) {
      at[i / inner][i % inner] = splat(0.0F);
    }
  }

  HWY_INLINE void finish(bool accumulate, float* out, std::int64_t outer_stride,
                         std::int64_t inner_stride) {
    if (accumulate) {
#pragma GCC unroll 24
      for (int i = 0; i < outer * inner; ++i) {
        Vector& sum = at[i / inner][i % inner];
        sum = hn::Add(sum, whole.load(out + i / inner * outer_stride + i % inner * inner_stride));
      }
    }
#pragma GCC unroll 24
    for (int i = 0; i < outer * inner; ++i) {
      whole.store(at[i / inner][i % inner],
                  out + i / inner * outer_stride + i % inner * inner_stride);
    }
  }

  Vector at[outer][inner];
};

/// The micro-kernel for one point. Its strides are constants, so no row takes a register.
template <int rows, int vectors, bool transposed>
void multiply_strip(Strip& strip) {
  constexpr std::int64_t row_stride = transposed ? 1 : chain_length;
  constexpr std::int64_t depth_stride = transposed ? chain_length : 1;
  Sums<rows, vectors> sums;
  const float* left = strip.left;
  const float* right = strip.right;
  const float* const end = right + strip.depth * panel_width;
  Prefetch upcoming = strip.upcoming;
  Prefetch old_sums = {reinterpret_cast<std::uintptr_t>(strip.sums),
                       rows * panel_width * sizeof(float) / chain_length};
  do {
    const Line<vectors> factors = load_line<vectors>(right, lanes);
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      Vector& sum = sums.at[i / vectors][i % vectors];
      sum = mul_add(left[i / vectors * row_stride], factors.at[i % vectors], sum);
    }
    prefetch<to_l2>(upcoming);
    if constexpr (has_32_registers) {
      prefetch<to_l1>(old_sums);
    }
    left += depth_stride;
    right += panel_width;
  } while (right != end);
  strip.upcoming = upcoming;
  sums.finish(strip.accumulate, strip.sums, panel_width, lanes);
}

/// Those micro-kernels, by vectors and then by rows.
template <bool transposed, int... index>
constexpr auto list_strips(std::integer_sequence<int, index...> /*indices*/) {
  return std::array{multiply_strip<index % most_rows + 1, index / most_rows + 1, transposed>...};
}

template <bool transposed>
void multiply(const Products& products) {
  static constexpr auto all =
      list_strips<transposed>(std::make_integer_sequence<int, panel_vectors * most_rows>());
  const auto* kernels = &all[(ceil_div(products.columns, lanes) - 1) * most_rows];
  // Strips of nearly equal height are faster than full ones and a sliver.
  const std::int64_t count = ceil_div(products.rows, most_rows);
  const std::int64_t height = products.rows / count;
  const std::int64_t taller = products.rows % count;
  const std::int64_t step = ceil_div(products.upcoming_bytes, points * count * products.depth);
  Strip strip = {.depth = products.depth,
                 .accumulate = products.accumulate,
                 .upcoming = {products.upcoming, step}};
  for (std::int64_t point = 0; point < points; ++point) {
    strip.left = products.left.from(0, point).data;
    strip.right = products.right.from(0, point).data;
    strip.sums = products.sums.from(0, point).data;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t rows = height + (i < taller ? 1 : 0);
      products.lookahead.advance();
      kernels[rows - 1](strip);
      strip.left += rows * (transposed ? 1 : chain_length);
      strip.sums += rows * panel_width;
    }
  }
}

/// The micro-kernel for one line of points and one vector of filters, which it transforms.
template <int rows, int line>
void multiply_line(Strip& strip) {
  constexpr std::int64_t left_stride = Matrices(few_rows, chain_length).point_stride;
  constexpr std::int64_t sum_stride = Matrices(few_rows, panel_width).point_stride;
  Sums<input_side, rows> sums;
  const float* left = strip.left + line * input_side * left_stride;
  const float* const end = left + strip.depth;
  const float* filter = strip.right;
  Prefetch upcoming = strip.upcoming;
  do {
    const Points factors = evaluate(half_transformed<line>(filter));
#pragma GCC unroll 24
    for (int i = 0; i < input_side * rows; ++i) {
      Vector& sum = sums.at[i / rows][i % rows];
      sum = mul_add(left[i / rows * left_stride + i % rows * chain_length], factors.at[i / rows],
                    sum);
    }
    // Nine cache lines of filters are used up in six steps, so one prefetch would fall behind.
    prefetch<to_l2>(upcoming);
    prefetch<to_l2>(upcoming);
    filter += filter_size;
  } while (++left != end);
  strip.upcoming = upcoming;
  sums.finish(strip.accumulate, strip.sums + line * input_side * sum_stride, sum_stride,
              panel_width);
}

/// Those micro-kernels, by rows and then by lines.
template <int... index>
constexpr auto list_lines(std::integer_sequence<int, index...> /*indices*/) {
  return std::array{multiply_line<index / input_side + 1, index % input_side>...};
}

void multiply_filters(const Products& products) {
  static constexpr auto all = list_lines(std::make_integer_sequence<int, few_rows * input_side>());
  const auto* kernels = &all[(products.rows - 1) * input_side];
  const std::int64_t prefetches =
      2 * products.depth * input_side * ceil_div(products.columns, lanes);
  Strip strip = {.left = products.left.data,
                 .depth = products.depth,
                 .accumulate = products.accumulate,
                 .upcoming = {products.upcoming, ceil_div(products.upcoming_bytes, prefetches)}};
  for (std::int64_t column = 0; column < products.columns; column += lanes) {
    strip.right = Filters<float>{products.right.data}.from(column);
    strip.sums = products.sums.data + column;
    for (int line = 0; line < input_side; ++line) {
      kernels[line](strip);
    }
  }
}

/// The micro-kernel for one vector of columns, which has too few sums at a single point.
template <int rows>
void multiply_points(const Products& products) {
  constexpr int together = 3;
  constexpr std::int64_t left_stride = Matrices(thin_rows, chain_length).point_stride;
  constexpr std::int64_t right_stride = Matrices(chain_length, lanes).point_stride;
  constexpr std::int64_t sum_stride = Matrices(thin_rows, lanes).point_stride;
  for (std::int64_t point = 0; point < points; point += together) {
    Sums<together, rows> sums;
    const float* left = products.left.data + point * left_stride;
    const float* const end = left + products.depth;
    const float* right = products.right.data + point * right_stride;
    products.lookahead.advance();
    do {
      const Line<together> factors = load_line<together>(right, right_stride);
#pragma GCC unroll 24
      for (int i = 0; i < together * rows; ++i) {
        Vector& sum = sums.at[i / rows][i % rows];
        sum = mul_add(left[i / rows * left_stride + i % rows * chain_length], factors.at[i / rows],
                      sum);
      }
      right += lanes;
    } while (++left != end);
    sums.finish(products.accumulate, products.sums.data + point * sum_stride, sum_stride, lanes);
  }
}

void multiply_thin(const Products& products) {
  static constexpr auto all = []<int... index>(std::integer_sequence<int, index...>) {
    return std::array{multiply_points<index + 1>...};
  }(std::make_integer_sequence<int, thin_rows>());
  all[products.rows - 1](products);
}

const ProductKernels* kernel_table() {
  static constexpr ProductKernels table = {lanes,
                                           panel_width,
                                           multiply<false>,
                                           multiply<true>,
                                           has_32_registers ? multiply_filters : nullptr,
                                           has_32_registers ? multiply_thin : nullptr};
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
