#include "glueball/kernels/elementwise/access.h"

#include <array>
#include <cstring>

namespace glueball::kernels {
namespace {

/// Elements that are `stride` apart in an array and adjacent in its dense copy.
struct Run {
  std::int64_t in_dense;
  std::int64_t in_array;
  std::int64_t length;
  std::int64_t stride;
};

template <class F>
void with_element_size(std::int64_t size, const F& function) {
  switch (size) {
    case 1:
      return function(std::integral_constant<std::int64_t, 1>());
    case 2:
      return function(std::integral_constant<std::int64_t, 2>());
    case 4:
      return function(std::integral_constant<std::int64_t, 4>());
    default:
      return function(std::integral_constant<std::int64_t, 8>());
  }
}

template <std::int64_t size>
void fill(std::byte* to, const std::byte* element, std::int64_t length) {
  std::array<std::byte, 32> pattern;
  for (std::size_t i = 0; i < pattern.size(); i += size) {
    std::memcpy(&pattern[i], element, size);
  }
  std::byte* const end = to + length * size;
  for (; end - to >= std::ssize(pattern); to += pattern.size()) {
    std::memcpy(to, pattern.data(), pattern.size());
  }
  for (; to != end; to += size) {
    std::memcpy(to, element, size);
  }
}

template <std::int64_t size>
void copy(std::byte* to, std::int64_t to_stride, const std::byte* from, std::int64_t from_stride,
          std::int64_t length) {
  if (to_stride == 1 && from_stride == 1) {
    std::memcpy(to, from, length * size);
  } else if (to_stride == 1 && from_stride == 0) {
    fill<size>(to, from, length);
  } else {
    for (std::int64_t i = 0; i < length; ++i) {
      std::memcpy(to + i * to_stride * size, from + i * from_stride * size, size);
    }
  }
}

}  // namespace

template <class Visit>
void Access::for_each_run(std::int64_t first, std::int64_t count, const Visit& visit) const {
  if (axes_.empty()) {
    visit(Run{0, 0, count, 0});
    return;
  }
  const int innermost = static_cast<int>(axes_.size()) - 1;
  std::array<std::int64_t, max_rank> index;
  std::int64_t row = 0;
  for (int axis = innermost; axis >= 0; --axis) {
    index[axis] = first % axes_[axis].extent;
    first /= axes_[axis].extent;
    row += axis == innermost ? 0 : index[axis] * axes_[axis].stride;
  }
  const Axis inner = axes_.back();
  for (std::int64_t done = 0, column = index[innermost]; done < count; column = 0) {
    const std::int64_t length = std::min(inner.extent - column, count - done);
    visit(Run{done, row + column * inner.stride, length, inner.stride});
    done += length;
    for (int axis = innermost - 1; axis >= 0; --axis) {
      row += axes_[axis].stride;
      if (++index[axis] < axes_[axis].extent) {
        break;
      }
      row -= std::exchange(index[axis], 0) * axes_[axis].stride;
    }
  }
}

void Access::gather(std::byte* dense, const std::byte* array, std::int64_t element_size,
                    std::int64_t first, std::int64_t count) const {
  std::int64_t done = axes_.empty() ? count : std::min(count, period_);
  with_element_size(element_size, [&]<class Bytes>(Bytes size) {
    for_each_run(first, done, [&](const Run& run) {
      copy<Bytes::value>(dense + run.in_dense * size, 1, array + run.in_array * size, run.stride,
                         run.length);
    });
  });
  // Later periods repeat the first.
  for (; done < count; done *= 2) {
    std::memcpy(dense + done * element_size, dense, std::min(done, count - done) * element_size);
  }
}

void Access::scatter(std::byte* array, const std::byte* dense, std::int64_t element_size,
                     std::int64_t first, std::int64_t count) const {
  with_element_size(element_size, [&]<class Bytes>(Bytes size) {
    for_each_run(first, count, [&](const Run& run) {
      copy<Bytes::value>(array + run.in_array * size, run.stride, dense + run.in_dense * size, 1,
                         run.length);
    });
  });
}

}  // namespace glueball::kernels
