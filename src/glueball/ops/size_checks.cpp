#include "glueball/ops/size_checks.h"

#include "glueball/base/fail.h"

namespace glueball {

Dims untraced_dims(const Shape& shape) {
  Dims dims;
  for (const Size size : shape) {
    dims.push_back(size.untraced());
  }
  return dims;
}

void check_dynamic_shape(std::string_view who, const Shape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](Size size) { return size < 0; })) {
    fail("{}: the shape {} has a negative size", who, shape);
  }
  check_shape(who, untraced_dims(shape));
}

// A product is 0 if either factor is, and capping one keeps it from overflowing.
bool stretches_to(Size from, Size to) {
  if (from.term() == 0) {
    return from == 1 || from == to;
  }
  return min_size(from - 1, 1) * (from - to) == 0;
}

bool stretches_to(const Tensor& x, const Tensor& target) {
  const Shape from = x.shape();
  const Shape to = target.shape();
  return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(),
                                                [](Size a, Size b) { return stretches_to(a, b); });
}

Size broadcast_size(Size a, Size b) {
  if (a.term() == 0) {
    return a == 1 ? b : a;
  }
  if (b.term() == 0) {
    return b == 1 ? a : b;
  }
  const bool always_equal = (a - b).term() == 0;
  return always_equal ? a : max_size(a, b) * min_size(min_size(a, b), 1);
}

}  // namespace glueball
