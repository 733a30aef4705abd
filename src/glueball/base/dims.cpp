#include "glueball/base/dims.h"

#include "glueball/base/fail.h"

namespace glueball {

void check_shape(std::string_view who, const Dims& dims) {
  if (dims.size() > max_rank) {
    fail("{}: a tensor has at most {} axes, not {}", who, max_rank, dims.size());
  }
  // Empty axes count as 1, so that the strides of an empty tensor cannot overflow either.
  std::int64_t count = 1;
  for (const std::int64_t extent : dims) {
    if (extent < 0) {
      fail("{}: the shape {} has a negative size", who, dims);
    }
    if (__builtin_mul_overflow(count, std::max<std::int64_t>(extent, 1), &count) ||
        count > max_elements) {
      fail("{}: the shape {} has more than {} elements", who, dims, max_elements);
    }
  }
}

int normalize_axis(std::string_view who, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<IndexError>("{}: axis {} is out of range for a tensor of rank {}", who, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Dims normalize_axes(std::string_view who, const Dims& axes, int rank) {
  Dims result;
  for (const std::int64_t given : axes) {
    const int axis = normalize_axis(who, given, rank);
    if (std::find(result.begin(), result.end(), axis) != result.end()) {
      fail("{}: axis {} appears twice in {}", who, axis, axes);
    }
    result.push_back(axis);
  }
  return result;
}

Dims broadcast_dims(std::string_view who, const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  std::int64_t* aligned = result.end() - shorter.size();
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    if (aligned[i] == 1) {
      aligned[i] = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != aligned[i]) {
      fail("{}: cannot broadcast {} with {}: on axis {} the sizes differ and neither is 1", who, a,
           b, static_cast<int>(i) - static_cast<int>(shorter.size()));
    }
  }
  return result;
}

std::string to_string(const Dims& dims) {
  std::string text = "(";
  for (std::size_t i = 0; i < dims.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ", ", dims[i]);
  }
  return text + (dims.size() == 1 ? ",)" : ")");
}

}  // namespace glueball
