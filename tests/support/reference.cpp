#include "support/reference.h"

namespace glueball::testing {

void for_each_index(const Dims& dims, FunctionRef<void(const Dims&)> visit) {
  Dims index(dims.size(), 0);
  for (std::int64_t left = product(dims); left > 0; --left) {
    visit(index);
    for (std::size_t axis = dims.size(); axis-- > 0 && ++index[axis] == dims[axis];) {
      index[axis] = 0;
    }
  }
}

Reference Reference::generate(const Dims& dims, FunctionRef<double(const Dims&)> element) {
  Reference result{dims, {}};
  for_each_index(dims, [&](const Dims& index) { result.values.push_back(element(index)); });
  return result;
}

std::size_t Reference::position(const Dims& index) const {
  const std::size_t extra = index.size() - dims.size();
  std::size_t flat = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    flat = flat * dims[axis] + (dims[axis] == 1 ? 0 : index[extra + axis]);
  }
  return flat;
}

}  // namespace glueball::testing
