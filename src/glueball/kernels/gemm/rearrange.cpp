#include "glueball/kernels/gemm/rearrange.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "glueball/kernels/gemm/axes.h"
#include "glueball/kernels/highway_config.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "glueball/kernels/gemm/rearrange.cpp"
#include <hwy/foreach_target.h>

#include "glueball/kernels/gemm/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace glueball::kernels::gemm::HWY_NAMESPACE {
namespace {

using namespace kernels::HWY_NAMESPACE;

template <class T>
void copy_elements(const T* source, T* destination, Lines lines, CopyAxis axis) {
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const T* from = source + lines.from[line];
    T* to = destination + lines.to[line];
    for (std::int64_t i = 0; i < axis.extent; ++i) {
      to[i * axis.to] = from[i * axis.from];
    }
  }
}

template <class T>
void copy_dense_lines(const T* source, T* destination, Lines lines, std::int64_t length) {
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const T* from = source + lines.from[line];
    T* to = destination + lines.to[line];
    for_each_vector<T>(length, [&](std::int64_t i, auto part)
                                   HWY_ATTR { part.store(part.load(from + i), to + i); });
  }
}

/// Copies lines that lie side by side in the source and are dense in the destination. Their number
/// is a multiple of `side`. The end of each goes in ever narrower vectors.
template <class D, class T>
HWY_FLATTEN void gather_lines(D d, const T* source, T* destination, Lines lines, CopyAxis axis) {
  constexpr std::int64_t lanes = hn::MaxLanes(D());
  if constexpr (lanes < square_side<T>) {
    copy_elements(source, destination, lines, axis);
  } else {
    for (; axis.extent >= lanes; axis.extent -= lanes) {
      const T* from = source + lines.from[0];
      for (std::int64_t line = 0; line < lines.count; line += square_side<T>) {
        for_each_column<square_side<T>>(
            d, [&](int i) HWY_ATTR { return from + line + i * axis.from; },
            [&](int j, hn::Vec<D> v)
                HWY_ATTR { hn::StoreU(v, d, destination + lines.to[line + j]); });
      }
      source += lanes * axis.from;
      destination += lanes;
    }
    if (axis.extent > 0) {
      gather_lines(hn::Half<D>(), source, destination, lines, axis);
    }
  }
}

/// Copies lines that are dense in the source and lie side by side in the destination. The last
/// lines go in ever narrower vectors.
template <class D, class T>
HWY_FLATTEN void scatter_lines(D d, const T* source, T* destination, Lines lines, CopyAxis axis) {
  constexpr std::int64_t lanes = hn::MaxLanes(D());
  if constexpr (lanes < square_side<T>) {
    copy_elements(source, destination, lines, axis);
  } else {
    const std::int64_t whole = axis.extent / square_side<T> * square_side<T>;
    for (; lines.count >= lanes;
         lines = {lines.from + lanes, lines.to + lanes, lines.count - lanes}) {
      T* to = destination + lines.to[0];
      std::int64_t k = 0;
      const auto line = [&](int i) HWY_ATTR { return source + k + lines.from[i]; };
      const auto store = [&](int j, hn::Vec<D> v)
                             HWY_ATTR { hn::StoreU(v, d, to + (k + j) * axis.to); };
      for (; k + lanes <= whole; k += lanes) {
        for_each_column<lanes>(d, line, store);
      }
      for (; k < whole; k += square_side<T>) {
        for_each_column<square_side<T>>(d, line, store);
      }
      if (whole < axis.extent) {
        copy_elements(source + whole, destination + whole * axis.to, {lines.from, lines.to, lanes},
                      {axis.extent - whole, 1, axis.to});
      }
    }
    if (lines.count > 0) {
      scatter_lines(hn::Half<D>(), source, destination, lines, axis);
    }
  }
}

template <class T>
void copy_any_lines(const T* source, T* destination, Lines lines, CopyAxis axis) {
  if (axis.from == 1 && axis.to == 1) {
    copy_dense_lines(source, destination, lines, axis.extent);
    return;
  }
  if (axis.from != 1 && axis.to != 1) {
    copy_elements(source, destination, lines, axis);
    return;
  }
  // Sixteen at a time use up each cache line at the strided end before it can be evicted.
  constexpr std::int64_t most_lines = 16;
  const std::int64_t* across = axis.to == 1 ? lines.from : lines.to;
  for (std::int64_t line = 0; line < lines.count;) {
    const std::int64_t limit = std::min(most_lines, lines.count - line);
    Lines run = {lines.from + line, lines.to + line, 1};
    while (run.count < limit && across[line + run.count] == across[line] + run.count) {
      ++run.count;
    }
    if (run.count < square_side<T>) {
      copy_elements(source, destination, run, axis);
    } else if (axis.to == 1) {
      run.count = run.count / square_side<T> * square_side<T>;
      gather_lines(hn::ScalableTag<T>(), source, destination, run, axis);
    } else {
      scatter_lines(hn::ScalableTag<T>(), source, destination, run, axis);
    }
    line += run.count;
  }
}

void copy_floats(const float* source, float* destination, Lines lines, CopyAxis axis) {
  copy_any_lines(source, destination, lines, axis);
}

void copy_doubles(const double* source, double* destination, Lines lines, CopyAxis axis) {
  copy_any_lines(source, destination, lines, axis);
}

}  // namespace
}  // namespace glueball::kernels::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace glueball::kernels::gemm {

HWY_EXPORT(copy_floats);
HWY_EXPORT(copy_doubles);

namespace {

/// Joins the axes that continue one another at both ends, and leaves at least one.
CopyAxes joined(CopyAxes axes) {
  std::sort(axes.begin(), axes.end(), [](CopyAxis a, CopyAxis b) { return a.from > b.from; });
  CopyAxes result = {CopyAxis{}};
  for (const CopyAxis& axis : axes) {
    CopyAxis& last = result.back();
    if (axis.extent == 1) {
      continue;
    }
    if (last.extent == 1 ||
        (last.from == axis.extent * axis.from && last.to == axis.extent * axis.to)) {
      last = {last.extent * axis.extent, axis.from, axis.to};
    } else {
      result.push_back(axis);
    }
  }
  return result;
}

/// Removes the longest axis that is dense at either end, and orders the others as they lie at the
/// opposite end.
CopyAxis take_line_axis(CopyAxes& axes) {
  const auto merit = [](CopyAxis axis) { return axis.from == 1 || axis.to == 1 ? axis.extent : 0; };
  const CopyAxis* best = std::max_element(
      axes.begin(), axes.end(), [&](CopyAxis a, CopyAxis b) { return merit(a) < merit(b); });
  const CopyAxis line = *best;
  axes.erase(best);
  if (line.to != 1) {
    std::sort(axes.begin(), axes.end(), [](CopyAxis a, CopyAxis b) { return a.to > b.to; });
  }
  return line;
}

}  // namespace

template <class T>
void copy_lines(const T* source, T* destination, Lines lines, CopyAxis axis) {
  if constexpr (std::is_same_v<T, float>) {
    HWY_DYNAMIC_DISPATCH(copy_floats)(source, destination, lines, axis);
  } else {
    HWY_DYNAMIC_DISPATCH(copy_doubles)(source, destination, lines, axis);
  }
}

template <class T>
void rearrange(const T* source, T* destination, const CopyAxes& axes) {
  CopyAxes outer = axes;
  for (CopyAxis& axis : outer) {
    if (axis.extent <= 0) {
      return;
    }
    if (axis.from < 0) {
      source += (axis.extent - 1) * axis.from;
      destination += (axis.extent - 1) * axis.to;
      axis = {axis.extent, -axis.from, -axis.to};
    }
  }
  outer = joined(outer);
  const CopyAxis line = take_line_axis(outer);
  if (outer.empty()) {
    outer.push_back({});
  }
  Axes from;
  Axes to;
  for (const CopyAxis& axis : outer) {
    from.push_back({axis.extent, axis.from});
    to.push_back({axis.extent, axis.to});
  }
  constexpr std::int64_t table_size = 256;
  std::array<std::int64_t, table_size> from_offsets;
  std::array<std::int64_t, table_size> to_offsets;
  const std::int64_t count = extent_of(from);
  for (std::int64_t first = 0; first < count; first += table_size) {
    const Range lines = {first, std::min(table_size, count - first)};
    list_offsets(from, lines, from_offsets.data());
    list_offsets(to, lines, to_offsets.data());
    copy_lines(source, destination, {from_offsets.data(), to_offsets.data(), lines.count}, line);
  }
}

template void copy_lines(const float*, float*, Lines, CopyAxis);
template void copy_lines(const double*, double*, Lines, CopyAxis);
template void rearrange(const float*, float*, const CopyAxes&);
template void rearrange(const double*, double*, const CopyAxes&);

}  // namespace glueball::kernels::gemm
#endif
