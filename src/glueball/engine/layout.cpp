#include "glueball/engine/layout.h"

#include <numeric>

#include "glueball/base/fail.h"

namespace glueball::engine {
namespace {

// The axis that is `position` steps from the outermost in memory.
std::size_t axis_at(Order order, std::size_t position, std::size_t rank) {
  if (order == Order::row_major || position == 0) {
    return position;
  }
  return position + 1 == rank ? 1 : position + 1;
}

template <class AxisAt>
Layout without_gaps(DType dtype, const Dims& dims, const AxisAt& axis_at_position) {
  Layout layout{.dtype = dtype, .dims = dims, .strides = dims};
  // Unsigned, because an oversized shape is refused only after its layout is made.
  std::uint64_t stride = 1;
  for (std::size_t position = dims.size(); position-- > 0;) {
    const std::size_t axis = axis_at_position(position);
    layout.strides[axis] = static_cast<std::int64_t>(stride);
    stride *= std::max<std::int64_t>(dims[axis], 1);
  }
  return layout;
}

}  // namespace

Layout Layout::dense(DType dtype, const Dims& dims, Order order) {
  return without_gaps(dtype, dims, [&](std::size_t i) { return axis_at(order, i, dims.size()); });
}

Layout Layout::dense(DType dtype, const Dims& dims, const Dims& outermost_first) {
  return without_gaps(dtype, dims, [&](std::size_t i) { return outermost_first[i]; });
}

bool Layout::is_dense(Order order) const {
  std::int64_t stride = 1;
  for (std::size_t position = dims.size(); position-- > 0;) {
    const std::size_t axis = axis_at(order, position, dims.size());
    if (dims[axis] > 1 && strides[axis] != std::exchange(stride, stride * dims[axis])) {
      return false;
    }
  }
  return true;
}

bool Layout::is_broadcast() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides[axis] == 0 && dims[axis] > 1) {
      return true;
    }
  }
  return false;
}

Dims Layout::memory_order() const {
  Dims axes = dims;
  std::iota(axes.begin(), axes.end(), 0);
  if (is_broadcast()) {
    return axes;
  }
  // An exchange sort that leaves axes of size 1 where they are.
  for (std::size_t i = 0; i < axes.size(); ++i) {
    for (std::size_t j = i + 1; j < axes.size() && dims[axes[i]] > 1; ++j) {
      if (dims[axes[j]] > 1 && std::abs(strides[axes[j]]) > std::abs(strides[axes[i]])) {
        std::swap(axes[i], axes[j]);
      }
    }
  }
  return axes;
}

bool Layout::same_places(const Layout& other) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] > 1 && strides[axis] != other.strides[axis]) {
      return false;
    }
  }
  return true;
}

kernels::Access Layout::access_along(const Layout& target) const {
  kernels::Access access;
  if (dims.empty()) {
    return access;
  }
  if (dims == target.dims && strides == target.strides) {
    access.add_axis(count(), 1);
    return access;
  }
  const int missing = target.rank() - rank();
  for (const std::int64_t axis : target.memory_order()) {
    const bool broadcast = axis < missing || dims[axis - missing] == 1;
    access.add_axis(target.dims[axis], broadcast ? 0 : strides[axis - missing]);
  }
  return access;
}

Layout decode_layout(const std::int64_t*& words) {
  const std::int64_t head = *words++;
  Layout layout{.dtype = static_cast<DType>(head & 0xff), .weak = (head >> 8 & 1) != 0};
  for (std::int64_t axis = 0; axis < head >> 16; ++axis) {
    layout.dims.push_back(*words++);
    layout.strides.push_back(*words++);
  }
  return layout;
}

std::string to_string(const Layout& layout) {
  return fmt::format("{} {}", layout.dtype, layout.dims);
}

}  // namespace glueball::engine
