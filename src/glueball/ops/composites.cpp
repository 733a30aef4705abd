#include "glueball/ops/composites.h"

#include <cmath>

#include "glueball/base/fail.h"
#include "glueball/ops/creation.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/shape.h"
#include "glueball/ops/size_checks.h"
#include "glueball/ops/unchanged.h"

namespace glueball {
namespace {

Tensor same_numbers(std::string_view who, const Tensor& x) {
  if (x.dtype() == DType::boolean) {
    fail<TypeError>("{}: is not defined for bool; cast the input with astype", who);
  }
  return unchanged(x);
}

}  // namespace

Tensor empty(const Shape& shape, DType dtype) { return zeros(shape, dtype); }

Tensor empty_like(const Tensor& x, std::optional<DType> dtype) { return zeros_like(x, dtype); }

Tensor eye(Size rows, const EyeOptions& options) {
  const Size columns = options.columns.value_or(rows);
  check_dynamic_shape("eye", {rows, columns});
  return astype(arange(columns) - expand_dims(arange(rows), 1) == options.k, options.dtype);
}

Tensor linspace(double start, double stop, Size count, LinspaceOptions options) {
  check_dynamic_shape("linspace", {count});
  if (!std::isfinite(stop - start)) {
    fail("linspace: from {} to {} is not a range of finite width", start, stop);
  }
  const Tensor steps = full({}, max_size(options.endpoint ? count - 1 : count, 1), DType::float64);
  const Tensor taken = astype(arange(count), DType::float64);
  const Tensor values = where(taken == steps, stop, taken * ((stop - start) / steps) + start);
  return astype(is_integer(options.dtype) ? floor(values) : values, options.dtype);
}

Tensor positive(const Tensor& x) { return same_numbers("positive", x); }

Tensor real(const Tensor& x) { return same_numbers("real", x); }

Tensor conj(const Tensor& x) { return same_numbers("conj", x); }

Tensor count_nonzero(const Tensor& x, const Axes& axes, ReduceOptions options) {
  const Dims list = normalize_axes("count_nonzero", axes.list(x.rank()), x.rank());
  return sum(astype(x, DType::boolean), list, options);
}

}  // namespace glueball
