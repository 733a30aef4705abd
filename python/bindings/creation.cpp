#include "glueball/ops/creation.h"

#include "bindings/define.h"
#include "glueball/ops/composites.h"

namespace glueball::python {
namespace {

using OptionalDType = std::optional<DType>;

template <Tensor function(const Shape&, DType)>
Tensor of_shape(const Shape& shape, OptionalDType dtype, Device /*device*/) {
  return function(shape, dtype.value_or(DType::float32));
}

template <Tensor function(const Tensor&, OptionalDType)>
Tensor like(const Tensor& x, OptionalDType dtype, Device /*device*/) {
  return function(x, dtype);
}

Tensor filled(const Shape& shape, const Operand& value, OptionalDType dtype, Device /*device*/) {
  return full(shape, value, dtype);
}

Tensor filled_like(const Tensor& x, const Operand& value, OptionalDType dtype, Device /*device*/) {
  return full_like(x, value, dtype);
}

Tensor range(const Operand& start, const OptionalOperand& stop, const Operand& step,
             OptionalDType dtype, Device /*device*/) {
  return stop.tensor.defined() ? arange(start, stop.tensor, step, dtype)
                               : arange(0, start, step, dtype);
}

Tensor spaced(double start, double stop, Size count, OptionalDType dtype, Device /*device*/,
              bool endpoint) {
  return linspace(start, stop, count,
                  {.dtype = dtype.value_or(DType::float32), .endpoint = endpoint});
}

Tensor identity(Size rows, std::optional<Size> columns, Size k, OptionalDType dtype,
                Device /*device*/) {
  return eye(rows, {.columns = columns, .k = k, .dtype = dtype.value_or(DType::float32)});
}

// Tensors are values, so a copy cannot be told from the original.
Tensor cast(const Tensor& x, DType dtype, bool /*copy*/, Device /*device*/) {
  return astype(x, dtype);
}

Tensor imaginary(const Tensor& x) { return zeros_like(x); }

}  // namespace

void bind_creation(nb::module_& module) {
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto create = [&](const char* name, auto* function, const char* doc, auto... leading) {
    define(module, name, doc, function, leading..., dtype, nb::kw_only(), device);
  };
  create("zeros", &of_shape<zeros>, "Zeros, by default in float32.", "shape"_a);
  create("ones", &of_shape<ones>, "Ones, by default in float32.", "shape"_a);
  create("empty", &of_shape<empty>, "Zeros, since unset memory would not repeat.", "shape"_a);
  create("zeros_like", &like<zeros_like>, "Zeros in the shape and the dtype of `x`.", "x"_a);
  create("ones_like", &like<ones_like>, "Ones in the shape and the dtype of `x`.", "x"_a);
  create("empty_like", &like<empty_like>, "The same as `zeros_like`.", "x"_a);
  create("full", &filled, "`fill_value` broadcast to `shape`.", "shape"_a, "fill_value"_a);
  create("full_like", &filled_like, "`fill_value` in the shape and the dtype of `x`.", "x"_a,
         "fill_value"_a);

  module.def("arange", range, "start"_a, "stop"_a = nb::none(), "step"_a = 1, dtype, nb::kw_only(),
             device, without_gil,
             "`start`, `start + step` and so on, short of `stop`: int64, or float32 for a float.");
  module.def("eye", identity, "n_rows"_a, "n_cols"_a = nb::none(), nb::kw_only(), "k"_a = 0, dtype,
             device, without_gil, "A matrix with ones on diagonal `k` and zeros elsewhere.");
  define(module, "linspace", "`num` evenly spaced values from `start` to `stop`.", spaced,
         "start"_a, "stop"_a, "num"_a, nb::kw_only(), dtype, device, "endpoint"_a = true);

  define_with_method(module, "astype",
                     "`x` as `dtype`. Floats become integers by truncation, saturating.", cast,
                     "dtype"_a, nb::kw_only(), "copy"_a = true, device);
  define_with_method(module, "contiguous", "`x` in row-major memory of its own.", contiguous);
  define(module, "imag", "The imaginary part, which is zero: no dtype is complex.", imaginary,
         "x"_a);
}

}  // namespace glueball::python
