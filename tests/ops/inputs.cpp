#include "ops/inputs.h"

#include <cmath>

#include "support/tensors.h"

namespace glueball::testing {

Tensors make_inputs(const Case& row, DType dtype) {
  Tensors inputs;
  for (const Input& input : row.inputs) {
    Reference values = to_reference(sample(input.dims, 1 + std::ssize(inputs), DType::float64));
    for (double& value : values.values) {
      value = input.low + (value + 1) / 2 * (input.high - input.low);
      value = input.dtype && !is_floating(*input.dtype) ? std::floor(value) : value;
    }
    inputs.push_back(to_tensor(values, input.dtype.value_or(dtype)));
  }
  return inputs;
}

}  // namespace glueball::testing
