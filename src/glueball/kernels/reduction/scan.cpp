#include "glueball/kernels/reduction/scan.h"

#include <array>

#include "glueball/base/dims.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/visit_float.h"

namespace glueball::kernels {
namespace {

// The running values of this many columns stay in L1.
constexpr std::int64_t tile_width = 512;
// Fewer elements are not worth waking a thread for.
constexpr std::int64_t least_work = 1 << 15;

/// `next(running, i, outer)` gives the running value that takes in element `i` of `x`.
template <class T, class Next>
void scan_columns(const T* x, const ReductionExtents& extents, T* out, const Next& next) {
  using Running = std::conditional_t<std::floating_point<T>, double, T>;
  const std::int64_t inner = extents.inner;
  const auto scan_tile = [&](std::int64_t outer, std::int64_t column, auto width) {
    std::array<Running, tile_width> running;
    std::int64_t i = outer * extents.length * inner + column;
    std::copy_n(x + i, std::int64_t{width}, running.begin());
    std::copy_n(x + i, std::int64_t{width}, out + i);
    for (std::int64_t row = 1; row < extents.length; ++row) {
      i += inner;
      for (std::int64_t j = 0; j < width; ++j) {
        running[j] = next(running[j], i + j, outer);
        out[i + j] = static_cast<T>(running[j]);
      }
    }
  };
  const std::int64_t tiles = ceil_div(inner, tile_width);
  const std::int64_t grain = ceil_div(least_work, extents.length * std::min(inner, tile_width));
  parallel_ranges(extents.outer * tiles, grain, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t tile = first; tile < last; ++tile) {
      const std::int64_t column = tile % tiles * tile_width;
      if (inner == 1) {
        // A constant width keeps the one running value in a register.
        scan_tile(tile, 0, std::integral_constant<std::int64_t, 1>());
      } else {
        scan_tile(tile / tiles, column, std::min(tile_width, inner - column));
      }
    }
  });
}

}  // namespace

void scan(Reduction reduction, DType dtype, const void* x, const ReductionExtents& extents,
          void* out) {
  const auto scan_as = [&]<class T>(T) {
    const T* values = elements<T>(x);
    if (reduction == Reduction::sum) {
      scan_columns(values, extents, elements<T>(out),
                   [=](auto sum, std::int64_t i, std::int64_t) { return sum + values[i]; });
    } else {
      scan_columns(values, extents, elements<T>(out),
                   [=](auto product, std::int64_t i, std::int64_t) { return product * values[i]; });
    }
  };
  is_floating(dtype) ? visit_float(dtype, scan_as) : scan_as(std::uint64_t{0});
}

void scan_linear(DType dtype, const void* x, const void* links, const ReductionExtents& extents,
                 void* out) {
  visit_float(dtype, [&]<class T>(T) {
    scan_columns(elements<T>(x), extents, elements<T>(out),
                 [&](double running, std::int64_t i, std::int64_t outer) {
                   const T link = elements<T>(links)[i - (outer + 1) * extents.inner];
                   return elements<T>(x)[i] + link * running;
                 });
  });
}

}  // namespace glueball::kernels
