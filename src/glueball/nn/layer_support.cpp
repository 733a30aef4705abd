#include "glueball/nn/layer_support.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/engine/value.h"

namespace glueball::nn {

const Dims& dims_of(const Tensor& x) { return engine::layout_of(x).dims; }

std::int64_t positive(std::string_view name, std::int64_t count) {
  if (count <= 0) {
    fail("{} must be positive, but is {}", name, count);
  }
  return count;
}

double finite(std::string_view name, double value) {
  if (!std::isfinite(value)) {
    fail("{} must be finite, but is {}", name, value);
  }
  return value;
}

std::int64_t positive_or_unknown(std::string_view name, std::optional<std::int64_t> count) {
  return count ? positive(name, *count) : unknown_size;
}

Dims window_sizes(std::string_view name, const Dims& sizes, int rank) {
  if (sizes.size() != 1 && std::ssize(sizes) != rank) {
    fail("{} needs one number, or one for each of {} axes, but is {}", name, rank, sizes);
  }
  for (const std::int64_t size : sizes) {
    positive(name, size);
  }
  return sizes.size() == 1 ? Dims(rank, sizes[0]) : sizes;
}

void check_spatial_rank(const Block& layer, const Tensor& x, int spatial_rank) {
  if (x.rank() != spatial_rank + 2) {
    fail("{}: it takes {} axes, the batch and the channels first, but the input has shape {}",
         layer.label(), spatial_rank + 2, dims_of(x));
  }
}

void fit_to_input(const Block& layer, const Parameter& parameter, const Tensor& x,
                  const Dims& dims) {
  // The usual case takes the parameter's lock only once.
  if (const Tensor value = parameter.stored(); value.defined() && value.dtype() == x.dtype() &&
                                               !is_half(x.dtype()) && dims_of(value) == dims) {
    return;
  }
  const DType dtype = parameter.dtype();
  if ((parameter.full_precision() ? compute_dtype(x.dtype()) : x.dtype()) != dtype) {
    fail<TypeError>(
        "{}: the input is {} but the parameters are {}; convert the input with astype{}",
        layer.label(), x.dtype(), dtype, is_floating(x.dtype()) ? ", or the model with cast" : "");
  }
  if (!parameter.fits(dims)) {
    fail("{}: an input of shape {} needs {} to have shape {}, but it is {}", layer.label(),
         dims_of(x), parameter.name(), dims, to_string(parameter));
  }
  if (!parameter.initialized()) {
    parameter.complete_shape(dims);
  }
}

bool same_but_for_ones(const Dims& a, const Dims& b) {
  const auto without_ones = [](const Dims& dims) {
    Dims kept;
    std::remove_copy(dims.begin(), dims.end(), std::back_inserter(kept), 1);
    return kept;
  };
  return without_ones(a) == without_ones(b);
}

std::string setting(std::string_view name, const Dims& values) {
  if (values.empty()) {
    return {};
  }
  return fmt::format(", {}={}", name,
                     values.size() == 1 ? std::to_string(values[0]) : to_string(values));
}

}  // namespace glueball::nn
