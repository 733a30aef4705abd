#include "glueball/kernels/gemm/rearrange.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "glueball/kernels/gemm/axes.h"

namespace glueball::kernels::gemm {
namespace {

// Moving data is bound by the caches, so four elements at a time serve every target.
constexpr std::int64_t quad = 4;

template <class T>
using Quad [[gnu::vector_size(quad * sizeof(T))]] = T;

/// Transposes a square whose rows start at `source(i)` and go to the columns at `destination(i)`.
template <class T, class Source, class Destination>
[[gnu::always_inline]] inline void transpose_square(Source source, Destination destination) {
  Quad<T> rows[quad];
#pragma GCC unroll 4
  for (int i = 0; i < quad; ++i) {
    std::memcpy(&rows[i], source(i), sizeof(Quad<T>));
  }
  const Quad<T> top_left = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Quad<T> top_right = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Quad<T> bottom_left = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Quad<T> bottom_right = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = __builtin_shufflevector(top_left, bottom_left, 0, 1, 4, 5);
  rows[1] = __builtin_shufflevector(top_left, bottom_left, 2, 3, 6, 7);
  rows[2] = __builtin_shufflevector(top_right, bottom_right, 0, 1, 4, 5);
  rows[3] = __builtin_shufflevector(top_right, bottom_right, 2, 3, 6, 7);
#pragma GCC unroll 4
  for (int i = 0; i < quad; ++i) {
    std::memcpy(destination(i), &rows[i], sizeof(Quad<T>));
  }
}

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
  // A panel's row is too short to be worth a call.
  constexpr std::int64_t step = 2 * quad;
  const bool inlined = length % step == 0 && length <= 8 * step;
  for (std::int64_t line = 0; line < lines.count; ++line) {
    const T* from = source + lines.from[line];
    T* to = destination + lines.to[line];
    if (inlined) {
      for (std::int64_t i = 0; i < length; i += step) {
        std::memcpy(to + i, from + i, step * sizeof(T));
      }
    } else {
      std::memcpy(to, from, length * sizeof(T));
    }
  }
}

/// Copies a multiple of four lines that lie side by side at one end, and are dense at the other.
template <class T>
void transpose_lines(const T* source, T* destination, Lines lines, CopyAxis axis) {
  const std::int64_t whole = axis.extent / quad * quad;
  for (std::int64_t i = 0; i < whole; i += quad) {
    if (axis.to == 1) {
      const T* from = source + lines.from[0] + i * axis.from;
      for (std::int64_t line = 0; line < lines.count; line += quad) {
        transpose_square<T>([&](int j) { return from + line + j * axis.from; },
                            [&](int j) { return destination + i + lines.to[line + j]; });
      }
    } else {
      T* to = destination + lines.to[0] + i * axis.to;
      for (std::int64_t line = 0; line < lines.count; line += quad) {
        transpose_square<T>([&](int j) { return source + i + lines.from[line + j]; },
                            [&](int j) { return to + line + j * axis.to; });
      }
    }
  }
  if (whole < axis.extent) {
    copy_elements(source + whole * axis.from, destination + whole * axis.to, lines,
                  {axis.extent - whole, axis.from, axis.to});
  }
}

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
    std::int64_t run = 1;
    while (run < limit && across[line + run] == across[line] + run) {
      ++run;
    }
    if (run >= quad) {
      run = run / quad * quad;
      transpose_lines(source, destination, {lines.from + line, lines.to + line, run}, axis);
    } else {
      copy_elements(source, destination, {lines.from + line, lines.to + line, run}, axis);
    }
    line += run;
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
