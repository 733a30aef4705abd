// Reductions that round nothing, so that plain loops in any order give the same result.

#include <algorithm>
#include <cmath>
#include <limits>

#include "glueball/base/memory.h"
#include "glueball/base/parallel.h"
#include "glueball/kernels/reduction/column_blocks.h"
#include "glueball/kernels/reduction/reduce.h"
#include "glueball/kernels/visit_float.h"

namespace glueball::kernels {
namespace {

// Calls `visit(T{})` with the integer or bool type of `dtype`.
template <class Visitor>
void visit_integer(DType dtype, const Visitor& visit) {
  const auto visit_if = [&]<class... T>(T... zero) {
    ((dtype == dtype_of<T>() ? visit(zero) : void()), ...);
  };
  visit_if(bool{}, std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{},
           std::int16_t{}, std::int32_t{}, std::int64_t{});
}

// Up to `longest_run` adjacent sequences, by their offsets in the input and in the result.
struct Strip {
  std::int64_t input;
  std::int64_t result;
  std::int64_t width;
};

void for_each_strip(const ReductionExtents& extents, FunctionRef<void(const Strip&)> task) {
  const std::int64_t inner = extents.inner;
  const std::int64_t tiles = ceil_div(inner, longest_run);
  const std::int64_t elements = extents.length * std::min(inner, longest_run);
  const std::int64_t grain = ceil_div(reduction_grain, elements + reduction_lanes);
  parallel_ranges(extents.outer * tiles, grain, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const std::int64_t column = i % tiles * longest_run;
      task({.input = i / tiles * extents.length * inner + column,
            .result = i / tiles * inner + column,
            .width = std::min(longest_run, inner - column)});
    }
  });
}

template <class T, class Result, class Fold>
void fold_strips(const T* x, const ReductionExtents& extents, void* out, Result identity,
                 Fold fold) {
  for_each_strip(extents, [=](const Strip& strip) {
    // A band of rows stays in cache while each of its columns is folded in a register.
    const std::int64_t band = ceil_div(reduction_lanes * longest_run, strip.width);
    Result* results = static_cast<Result*>(out) + strip.result;
    std::fill_n(results, strip.width, identity);
    for (std::int64_t first = 0; first < extents.length; first += band) {
      const std::int64_t last = std::min(extents.length, first + band);
      for (std::int64_t column = 0; column < strip.width; ++column) {
        Result result = results[column];
        for (std::int64_t row = first; row < last; ++row) {
          result = fold(result, x[strip.input + row * extents.inner + column]);
        }
        results[column] = result;
      }
    }
  });
}

template <class T>
void reduce(Reduction reduction, const T* x, const ReductionExtents& extents, void* out) {
  using Limits = std::numeric_limits<T>;
  // Signed results have the same bits as unsigned ones, whose overflow is defined.
  using Wide = std::uint64_t;
  switch (reduction) {
    case Reduction::sum:
      return fold_strips(x, extents, out, Wide{0}, [](Wide a, T b) { return a + Wide(b); });
    case Reduction::product:
      return fold_strips(x, extents, out, Wide{1}, [](Wide a, T b) { return a * Wide(b); });
    case Reduction::max:
      return fold_strips(x, extents, out, Limits::min(), [](T a, T b) { return std::max(a, b); });
    case Reduction::min:
      return fold_strips(x, extents, out, Limits::max(), [](T a, T b) { return std::min(a, b); });
  }
}

// Each sequence holds its extreme, so the search needs no bound.
template <class T>
void find_first(const T* x, const ReductionExtents& extents, const void* extremes,
                std::int64_t* out) {
  for_each_strip(extents, [=](const Strip& strip) {
    for (std::int64_t column = 0; column < strip.width; ++column) {
      const T extreme = static_cast<const T*>(extremes)[strip.result + column];
      const T* element = x + strip.input + column;
      std::int64_t position = 0;
      for (; *element != extreme && !std::isnan(*element); element += extents.inner) {
        ++position;
      }
      out[strip.result + column] = position;
    }
  });
}

}  // namespace

void reduce_integers(Reduction reduction, DType dtype, const void* x,
                     const ReductionExtents& extents, void* out) {
  visit_integer(dtype, [&]<class T>(T) { reduce(reduction, elements<T>(x), extents, out); });
}

void locate_extremes(Reduction reduction, DType dtype, const void* x,
                     const ReductionExtents& extents, std::int64_t* out) {
  const Buffer extremes(extents.outer * extents.inner * size_of(dtype));
  if (is_floating(dtype)) {
    reduce_floats(reduction, dtype, x, extents, extremes.data());
    visit_float(dtype,
                [&]<class T>(T) { find_first(elements<T>(x), extents, extremes.data(), out); });
  } else {
    reduce_integers(reduction, dtype, x, extents, extremes.data());
    visit_integer(dtype,
                  [&]<class T>(T) { find_first(elements<T>(x), extents, extremes.data(), out); });
  }
}

}  // namespace glueball::kernels
